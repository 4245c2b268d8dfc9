#pragma once

#include <atomic>

extern std::atomic<int> slow_lookups;
extern std::atomic<int> freed_lists;
