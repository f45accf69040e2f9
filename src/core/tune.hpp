#pragma once
#include <cstdlib>
#include <string>
namespace lapilli {
inline long tune(const char* name, long fallback) {
  const char* v = std::getenv((std::string("T_") + name).c_str());
  return v ? std::atol(v) : fallback;
}
}
