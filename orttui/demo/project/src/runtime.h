#pragma once

#include <string>
#include <vector>

using Tensor = std::vector<float>;
enum class Provider { kCpu, kCuda };

Provider BestProvider();
bool HasKernel(const std::string& op, Provider provider);

// Falls back to the CPU, and throws if no provider has the op.
Tensor RunOp(const std::string& op, const Tensor& input);

// How many nodes fit on the GPU, taken in order.
size_t NodesWithinBudget(const std::vector<size_t>& costs, size_t limit);

// Throws if the model's name is empty. Each session owns a scratch buffer of `size` floats.
Tensor OpenSession(const std::string& model, int size);
