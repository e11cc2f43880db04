#include "spirv.hpp"

#include <algorithm>

namespace {

// These numbers are from the SPIR-V specification.
constexpr size_t HEADER_WORDS = 5;
enum Opcode {
    ENTRY_POINT = 15,
    CAPABILITY = 17,
    EXECUTION_MODE = 16,
    TYPE_BOOL = 20,
    TYPE_INT = 21,
    TYPE_FLOAT = 22,
    TYPE_VECTOR = 23,
    TYPE_ARRAY = 28,
    TYPE_STRUCT = 30,
    TYPE_POINTER = 32,
    CONSTANT = 43,
    FUNCTION = 54,
    FUNCTION_PARAMETER = 55,
};
enum StorageClass { WORK_GROUP = 4, PRIVATE_TO_FUNCTION = 7 };
constexpr uint32_t SUB_GROUP_DISPATCH = 58, GROUPS = 18, GROUP_NON_UNIFORM = 61;
constexpr uint32_t VEC_TYPE_HINT = 30, SIXTEEN_FLOATS = 16 << 16 | 5;

struct Instruction {
    uint32_t opcode;
    const uint32_t *operands, *end;
};

std::vector<Instruction> instructions_of(const Words &module) {
    std::vector<Instruction> instructions;
    for (size_t at = HEADER_WORDS; at < module.size(); at += module[at] >> 16) {
        const uint32_t *first = &module[at];
        instructions.push_back({*first & 0xffff, first + 1, first + (*first >> 16)});
    }
    return instructions;
}

// A type as C lays it out.
struct Layout {
    size_t size = 0, alignment = 1;
    std::vector<size_t> pointer_offsets;

    void pad_to(size_t multiple) { size = (size + multiple - 1) / multiple * multiple; }

    void append(const Layout &member) {
        pad_to(member.alignment);
        for (size_t offset : member.pointer_offsets)
            pointer_offsets.push_back(size + offset);
        size += member.size;
        alignment = std::max(alignment, member.alignment);
    }
};

class Types {
  public:
    void read(const Instruction &instruction) {
        const uint32_t *operands = instruction.operands;
        switch (instruction.opcode) {
        case TYPE_BOOL:
            return define_scalar(operands[0], 1);
        case TYPE_INT:
        case TYPE_FLOAT:
            return define_scalar(operands[0], operands[1] / 8);
        case TYPE_VECTOR: {
            size_t lanes = operands[2] == 3 ? 4 : operands[2];
            return define_scalar(operands[0], lanes * layouts[operands[1]].size);
        }
        case TYPE_POINTER:
            layouts[operands[0]] = {sizeof(void *), sizeof(void *), {0}};
            pointers[operands[0]] = {operands[1], operands[2]};
            return;
        case TYPE_ARRAY: {
            const Layout &element = layouts[operands[1]];
            for (uint32_t left = constants[operands[2]]; left; left--)
                layouts[operands[0]].append(element);
            return;
        }
        case TYPE_STRUCT: {
            Layout &layout = layouts[operands[0]];
            for (const uint32_t *member = operands + 1; member < instruction.end; member++)
                layout.append(layouts[*member]);
            return layout.pad_to(layout.alignment);
        }
        case CONSTANT:
            constants[operands[1]] = operands[2];
        }
    }

    Parameter parameter_of(uint32_t type) {
        if (auto pointer = pointers.find(type); pointer != pointers.end()) {
            auto [storage_class, pointee] = pointer->second;
            if (storage_class == WORK_GROUP)
                return {Parameter::WORK_GROUP_MEMORY, sizeof(size_t), {}};
            if (storage_class != PRIVATE_TO_FUNCTION)
                return {Parameter::POINTER, sizeof(void *), {}};
            // This is how SPIR-V passes a structure by value.
            type = pointee;
        }
        return {Parameter::VALUE, layouts[type].size, layouts[type].pointer_offsets};
    }

  private:
    void define_scalar(uint32_t id, size_t size) { layouts[id] = {size, size, {}}; }

    std::map<uint32_t, Layout> layouts;
    std::map<uint32_t, std::pair<uint32_t, uint32_t>> pointers;
    std::map<uint32_t, uint32_t> constants;
};

} // namespace

std::map<std::string, std::vector<Parameter>> read_entry_points(const Words &module) {
    std::map<std::string, std::vector<Parameter>> entry_points;
    std::map<uint32_t, std::string> names;
    Types types;
    uint32_t function = 0;
    for (const Instruction &instruction : instructions_of(module)) {
        const uint32_t *operands = instruction.operands;
        if (instruction.opcode == ENTRY_POINT)
            names[operands[1]] = reinterpret_cast<const char *>(operands + 2);
        else if (instruction.opcode == FUNCTION)
            function = operands[1];
        else if (instruction.opcode == FUNCTION_PARAMETER && names.count(function))
            entry_points[names[function]].push_back(types.parameter_of(operands[0]));
        else
            types.read(instruction);
    }
    return entry_points;
}

bool uses_sub_groups(const Words &module) {
    for (auto [opcode, operands, end] : instructions_of(module))
        for (uint32_t capability : {SUB_GROUP_DISPATCH, GROUPS, GROUP_NON_UNIFORM})
            if (opcode == CAPABILITY && operands[0] == capability)
                return true;
    return false;
}

Words with_vector_hints(const Words &module) {
    Words hints;
    const uint32_t *after_entry_points = module.data();
    for (auto [opcode, operands, end] : instructions_of(module)) {
        if (opcode == ENTRY_POINT) {
            hints.insert(hints.end(),
                         {4 << 16 | EXECUTION_MODE, operands[1], VEC_TYPE_HINT, SIXTEEN_FLOATS});
            after_entry_points = end;
        }
    }
    Words hinted = module;
    hinted.insert(hinted.begin() + (after_entry_points - module.data()), hints.begin(), hints.end());
    return hinted;
}
