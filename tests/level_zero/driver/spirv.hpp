// What the driver must know of a SPIR-V module to run it on the CPU device.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

using Words = std::vector<uint32_t>;

struct Parameter {
    enum Kind { VALUE, POINTER, WORK_GROUP_MEMORY } kind = VALUE;
    size_t size = 0;
    // Where a structure that is passed by value holds pointers.
    std::vector<size_t> pointer_offsets;
};

// The parameters of each entry point, by its name.
std::map<std::string, std::vector<Parameter>> read_entry_points(const Words &module);

bool uses_sub_groups(const Words &module);

// The same module, with a hint that keeps the CPU's driver from vectorising its kernels.
Words with_vector_hints(const Words &module);
