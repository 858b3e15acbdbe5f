// A device address is a host address with a high bit set, so a host that reads through one crashes.

#pragma once

#include <functional>
#include <vector>

using Address = unsigned long long;

constexpr Address DEVICE_BIT = 1ull << 55;

inline void* on_host(Address address) { return reinterpret_cast<void*>(address & ~DEVICE_BIT); }

// A kernel with its arguments, and those of them that are pointers.
struct Launch {
    std::function<void()> work;
    std::vector<Address> pointers;
};
