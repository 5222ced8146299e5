#include "runtime.h"

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <stdexcept>

namespace {

using Kernels = std::map<std::string, float (*)(float)>;

const Kernels& KernelsOf(Provider provider) {
  static const Kernels cpu = {
      {"Abs", [](float x) { return std::fabs(x); }},
      {"Relu", [](float x) { return x > 0 ? x : 0; }},
      {"Round", [](float x) { return std::round(x); }},  // A real bug: halves must go to even.
      {"Sigmoid", [](float x) { return 1 / (1 + std::exp(-x)); }},
      {"Gelu", [](float x) { return x / (1 + std::exp(-1.702f * x)); }},
  };
  static const Kernels cuda = {
#if defined(USE_CUDA) && !defined(USE_CUDA_MINIMAL)
      {"Relu", cpu.at("Relu")},
      {"Gelu", [](float x) { return x * (1 + std::erf(x / std::sqrt(2.f))) / 2; }},
      {"BiasSoftmax", [](float) { return 1.f; }},
      {"BitmaskDropout", [](float x) { return x; }},
#endif
  };
  return provider == Provider::kCuda ? cuda : cpu;
}

}  // namespace

Provider BestProvider() {
#ifdef USE_CUDA
  return Provider::kCuda;
#else
  return Provider::kCpu;
#endif
}

bool HasKernel(const std::string& op, Provider provider) { return KernelsOf(provider).count(op) > 0; }

Tensor RunOp(const std::string& op, const Tensor& input) {
  Provider provider = BestProvider();
  if (provider == Provider::kCuda && !HasKernel(op, provider)) {
    std::cerr << "warning: CUDA was unable to run " << op << "; trying the CPU\n";
    provider = Provider::kCpu;
  }
  if (!HasKernel(op, provider)) throw std::runtime_error("Failed to find kernel for " + op);
  Tensor output;
  for (float x : input) output.push_back(KernelsOf(provider).at(op)(x));
  return output;
}

size_t NodesWithinBudget(const std::vector<size_t>& costs, size_t limit) {
  size_t taken = 0, consumed = 0;
  while (taken < costs.size() && consumed + costs[taken] < limit) consumed += costs[taken++];
  return taken;
}

Tensor OpenSession(const std::string& model, int size) {
  if (model.empty()) throw std::invalid_argument("no model");
  if (size < 0) {  // A real bug: it should throw.
    std::cerr << "fatal: cannot allocate " << size << " floats\n";
    std::abort();
  }
  return Tensor(size);
}
