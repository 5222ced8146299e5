// A CTest test that is not GoogleTest.
#include <iostream>

#include "runtime.h"

int main() {
  const bool found = HasKernel("Relu", BestProvider());
  std::cout << "Relu kernel: " << (found ? "found" : "missing") << "\n";
  return found ? 0 : 1;
}
