// Device memory keeps the GPU's addresses, so the host crashes if it touches it, as with a real GPU.
// Its contents live in a shadow block, and addresses are translated in each command. So are those in
// a small table that the host uploads, but not any other address that is stored in memory.
// The model translates each access, so it needs none of that.
#include "driver.hpp"

#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

namespace {

constexpr size_t PAGE = 4096, LARGEST_TABLE = 256;

struct Shadow {
    char *contents;
    size_t size;
};
auto &shadows = immortal<std::map<uintptr_t, Shadow>>();
// Any context knows every allocation.
ze_context_handle_t some_context;

ze_result_t allocate(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *description,
                     size_t size, size_t alignment, ze_device_handle_t device, void **pointer) {
    ASK_INTEL(allocate, context, description, size, alignment, device, pointer);
    Lock lock(state_mutex);
    void *contents = std::aligned_alloc(PAGE, (size / PAGE + 1) * PAGE);
    shadows[uintptr_t(*pointer)] = {static_cast<char *>(contents), size};
    return contents ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
}

ze_result_t allocate_on_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *description,
                             size_t size, size_t alignment, void **pointer) {
    return intels<allocate_on_host>(some_context = context, description, size, alignment, pointer);
}

ze_result_t allocate_shared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *on_device,
                            const ze_host_mem_alloc_desc_t *on_host, size_t size, size_t alignment,
                            ze_device_handle_t device, void **pointer) {
    return intels<allocate_shared>(some_context = context, on_device, on_host, size, alignment,
                                   device, pointer);
}

ze_result_t address_range(ze_context_handle_t context, const void *pointer, void **start,
                          size_t *size) {
    return intels<address_range>(context, pointer, start, size);
}

void drop_shadow(void *pointer) {
    finish_cpu_queue();
    Lock lock(state_mutex);
    if (auto entry = shadows.extract(uintptr_t(pointer)))
        std::free(entry.mapped().contents);
}

ze_result_t release(ze_context_handle_t context, void *pointer) {
    drop_shadow(pointer);
    return intels<release>(context, pointer);
}

ze_result_t release_by_policy(ze_context_handle_t context, const ze_memory_free_ext_desc_t *policy,
                              void *pointer) {
    drop_shadow(pointer);
    return intels<release_by_policy>(context, policy, pointer);
}

// The context in which allocations are looked up must stay.
ze_result_t destroy_context(ze_context_handle_t context) {
    return context == some_context ? ZE_RESULT_SUCCESS : intels<destroy_context>(context);
}

// Intel's driver cannot do this without hardware.
ze_result_t make_resident(ze_context_handle_t, ze_device_handle_t, void *, size_t) {
    return ZE_RESULT_SUCCESS;
}

// dpnp passes a list of index arrays as a table of their addresses.
void translate_table(char *to, const char *from, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(void *)) {
        void *word;
        std::memcpy(&word, from + at, sizeof word);
        if (void *translated = address_on_cpu(word); translated != word)
            CL(cpu().fill(cpu().queue, to + at, &translated, sizeof word, sizeof word, 0, nullptr,
                          nullptr));
    }
}

// The CPU's driver keeps 3 KB for each thread that has asked it for a copy, so only one thread asks.
class Copier {
  public:
    Copier() { std::thread([this] { serve(); }).detach(); }
    void run(std::function<void()> work) {
        std::unique_lock lock(mutex);
        pending = work;
        changed.notify_all();
        changed.wait(lock, [&] { return !pending; });
    }

  private:
    void serve() {
        for (std::unique_lock lock(mutex);; pending = nullptr, changed.notify_all()) {
            changed.wait(lock, [&] { return bool(pending); });
            pending();
        }
    }
    std::mutex mutex;
    std::condition_variable changed;
    std::function<void()> pending;
};

Copier &copier() {
    static Copier &instance = immortal<Copier>();
    return instance;
}

ze_result_t copy(ze_command_list_handle_t list, void *to, const void *from, size_t size,
                 EVENT_PARAMETERS) {
    ASK_INTEL(copy, list, to, from, size, EVENT_ARGUMENTS);
    Lock lock(state_mutex);
    cl_event command;
    char *shadow = static_cast<char *>(address_on_cpu(to));
    const void *source = address_on_cpu(from);
    const Cpu &on = cpu();
    copier().run([&] { CL(on.copy(on.queue, CL_FALSE, shadow, source, size, 0, nullptr, &command)); });
    bool is_upload = !is_on_model() && shadow != to && source == from;
    if (is_upload && size <= LARGEST_TABLE && (uintptr_t(to) | size) % sizeof(void *) == 0)
        translate_table(shadow, static_cast<const char *>(from), size);
    return signal_when_done(signal, command);
}

ze_result_t fill(ze_command_list_handle_t list, void *to, const void *pattern, size_t pattern_size,
                 size_t size, EVENT_PARAMETERS) {
    ASK_INTEL(fill, list, to, pattern, pattern_size, size, EVENT_ARGUMENTS);
    Lock lock(state_mutex);
    cl_event command;
    void *shadow = address_on_cpu(to);
    const Cpu &on = cpu();
    copier().run(
        [&] { CL(on.fill(on.queue, shadow, pattern, pattern_size, size, 0, nullptr, &command)); });
    return signal_when_done(signal, command);
}

} // namespace

// Any address but one in device memory, or just past its end, stays as it is.
void *address_on_cpu(const void *pointer) {
    Lock lock(state_mutex);
    auto next = shadows.upper_bound(uintptr_t(pointer));
    if (next != shadows.begin()) {
        auto [start, shadow] = *std::prev(next);
        if (size_t offset = uintptr_t(pointer) - start; offset <= shadow.size)
            return shadow.contents + offset;
    }
    return const_cast<void *>(pointer);
}

int find_allocation(const void *pointer, Allocation *found) {
    if (auto next = shadows.upper_bound(uintptr_t(pointer)); next != shadows.begin()) {
        if (auto [start, shadow] = *std::prev(next); uintptr_t(pointer) - start < shadow.size) {
            *found = {reinterpret_cast<void *>(start), shadow.size, shadow.contents};
            return true;
        }
    }
    void *start;
    size_t size;
    if (!some_context || address_range(some_context, pointer, &start, &size) ||
        address_on_cpu(start) != start)
        return false;
    *found = {start, size, start};
    return true;
}

void wrap_table(ze_mem_dditable_t &table) {
    wrap<allocate_on_host>(table.pfnAllocHost);
    wrap<allocate_shared>(table.pfnAllocShared);
    wrap<address_range>(table.pfnGetAddressRange);
    wrap<allocate>(table.pfnAllocDevice);
    wrap<release>(table.pfnFree);
    wrap<release_by_policy>(table.pfnFreeExt);
}

void wrap_table(ze_context_dditable_t &table) {
    wrap<make_resident>(table.pfnMakeMemoryResident);
    wrap<destroy_context>(table.pfnDestroy);
}

void wrap_copies(ze_command_list_dditable_t &table) {
    wrap<copy>(table.pfnAppendMemoryCopy);
    wrap<fill>(table.pfnAppendMemoryFill);
}
