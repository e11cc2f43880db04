// The dispatch tables that the loader asks for. It finds all the others in Intel's driver, which
// this library links.
#include "driver.hpp"

#include <dlfcn.h>

namespace {

template <class Table> void wrap_for_version(Table &table, ze_api_version_t) { wrap_table(table); }

void wrap_for_version(ze_command_list_dditable_t &table, ze_api_version_t version) {
    wrap_copies(table);
    wrap_launches(table, version);
    wrap_waits(table, version);
}

// Newer loaders call through tables that each handle points at.
ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                         ze_init_driver_type_desc_t *description) {
    ASK_INTEL(init_drivers, count, drivers, description);
    if (drivers && *count) {
        const ze_dditable_driver_t &core = *reinterpret_cast<ze_handle_t *>(drivers[0])->pCore;
        auto wrap_each = [&](auto... tables) { (wrap_for_version(*tables, core.version), ...); };
        wrap_each(core.Mem, core.Context, core.Module, core.Kernel, core.CommandList, core.Event,
                  core.CommandQueue, core.Fence, core.Device);
    }
    return ZE_RESULT_SUCCESS;
}

void wrap_for_version(ze_global_dditable_t &table, ze_api_version_t version) {
    if (version >= ZE_MAKE_VERSION(1, 10))
        wrap<init_drivers>(table.pfnInitDrivers);
}

template <class Table>
ze_result_t get_table(const char *getter, ze_api_version_t version, Table *table) {
    void *symbol = dlsym(dlopen("libze_intel_gpu.so.1", RTLD_NOW), getter);
    auto get_intels = reinterpret_cast<ze_result_t (*)(ze_api_version_t, Table *)>(symbol);
    if (ze_result_t refusal = get_intels(version, table))
        return refusal;
    wrap_for_version(*table, version);
    return ZE_RESULT_SUCCESS;
}

} // namespace

#define EXPORT_TABLE(Name, name)                                                                   \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version,                               \
                                           ze_##name##_dditable_t *table) {                        \
        return get_table(__func__, version, table);                                                \
    }

EXPORT_TABLE(Global, global)
EXPORT_TABLE(Device, device)
EXPORT_TABLE(Context, context)
EXPORT_TABLE(Mem, mem)
EXPORT_TABLE(Module, module)
EXPORT_TABLE(Kernel, kernel)
EXPORT_TABLE(CommandList, command_list)
EXPORT_TABLE(CommandQueue, command_queue)
EXPORT_TABLE(Event, event)
EXPORT_TABLE(Fence, fence)
