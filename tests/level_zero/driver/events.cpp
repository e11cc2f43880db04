// Events, waiting and the device's clock, and the faults that tests can inject into them.
#include "driver.hpp"

#include <atomic>
#include <ctime>
#include <map>

namespace {

// For each event that a command will signal, that command's event on the CPU's queue.
auto &markers = immortal<std::map<ze_event_handle_t, cl_event>>();
// The kernel that the command launches, if it does.
auto &launched = immortal<std::map<ze_event_handle_t, cl_kernel>>();
std::atomic<bool> device_lost, timestamps_fail;

// An event's marker, if it has one, kept alive for use outside the lock.
class HeldMarker {
  public:
    explicit HeldMarker(ze_event_handle_t event) {
        Lock lock(state_mutex);
        if (auto found = markers.find(event); found != markers.end())
            clRetainEvent(marker = found->second);
    }
    HeldMarker(const HeldMarker &) = delete;
    ~HeldMarker() {
        if (marker)
            clReleaseEvent(marker);
    }
    cl_event marker = nullptr;
};

void forget(ze_event_handle_t event) {
    Lock lock(state_mutex);
    launched.erase(event);
    if (auto entry = markers.extract(event))
        clReleaseEvent(entry.mapped());
}

ze_result_t barrier(ze_command_list_handle_t list, EVENT_PARAMETERS) {
    ASK_INTEL(barrier, list, EVENT_ARGUMENTS);
    return signal_now(signal);
}

ze_result_t append_signal(ze_command_list_handle_t list, ze_event_handle_t event) {
    ASK_INTEL(append_signal, list, event);
    return signal_now(event);
}

ze_result_t query_event(ze_event_handle_t event) {
    // As in Intel's driver, only a wait notices a reset.
    if (device_lost)
        return ZE_RESULT_NOT_READY;
    HeldMarker held(event);
    if (!held.marker)
        return intels<query_event>(event);
    cl_int status;
    CL(clGetEventInfo(held.marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                      nullptr));
    return status == CL_COMPLETE ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t wait_for_event(ze_event_handle_t event, uint64_t timeout) {
    if (timeout == 0)
        return query_event(event);
    if (HeldMarker held(event); held.marker)
        CL(clWaitForEvents(1, &held.marker));
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : intels<wait_for_event>(event, timeout);
}

ze_result_t reset_event(ze_event_handle_t event) {
    forget(event);
    return intels<reset_event>(event);
}

ze_result_t destroy_event(ze_event_handle_t event) {
    forget(event);
    return intels<destroy_event>(event);
}

template <class Handle> ze_result_t wait_for_all(Handle handle, uint64_t timeout) {
    finish_cpu_queue();
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : intels<wait_for_all<Handle>>(handle, timeout);
}

// Without hardware, Intel's fences never signal.
ze_result_t query_fence(ze_fence_handle_t) {
    finish_cpu_queue();
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

ze_result_t wait_for_fence(ze_fence_handle_t fence, uint64_t) { return query_fence(fence); }

ze_result_t device_status(ze_device_handle_t device) {
    return device_lost ? ZE_RESULT_ERROR_DEVICE_LOST : intels<device_status>(device);
}

// The clock has the rate and the width that Intel's driver reports.
double nanoseconds_per_tick;
uint64_t tick_mask;

int64_t host_nanoseconds() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// When the clock reads 0.
std::atomic<int64_t> epoch = host_nanoseconds();

uint64_t ticks_at(int64_t nanoseconds) {
    return int64_t((nanoseconds - epoch) / nanoseconds_per_tick) & tick_mask;
}

ze_result_t device_properties(ze_device_handle_t device, ze_device_properties_t *properties) {
    ASK_INTEL(device_properties, device, properties);
    // Only this form of the query gives the exact rate, in hertz.
    ze_device_properties_t exact = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    ASK_INTEL(device_properties, device, &exact);
    nanoseconds_per_tick = 1e9 / exact.timerResolution;
    tick_mask = UINT64_MAX >> (64 - properties->kernelTimestampValidBits);
    return ZE_RESULT_SUCCESS;
}

ze_result_t read_clocks(ze_device_handle_t, uint64_t *host, uint64_t *device) {
    *host = host_nanoseconds();
    *device = ticks_at(*host);
    return ZE_RESULT_SUCCESS;
}

int64_t offset_of_cpu_clock() {
    cl_ulong device, host;
    CL(clGetDeviceAndHostTimer(cpu().device, &device, &host));
    return host_nanoseconds() - device;
}

ze_result_t read_timestamp(ze_event_handle_t event, ze_kernel_timestamp_result_t *result) {
    if (timestamps_fail)
        return ZE_RESULT_ERROR_UNKNOWN;
    HeldMarker held(event);
    auto read = [&](cl_profiling_info which, cl_ulong &time) {
        return clGetEventProfilingInfo(held.marker, which, sizeof time, &time, nullptr) == CL_SUCCESS;
    };
    cl_ulong start, end;
    if (!held.marker || !read(CL_PROFILING_COMMAND_START, start) ||
        !read(CL_PROFILING_COMMAND_END, end))
        return ZE_RESULT_NOT_READY;
    static const int64_t offset = offset_of_cpu_clock();
    // SYCL takes a command of no ticks for one during which the clock wrapped.
    result->global = result->context = {(ticks_at(start + offset) - 1) & tick_mask,
                                        ticks_at(end + offset)};
    return ZE_RESULT_SUCCESS;
}

} // namespace

// From now on every wait fails, as after a reset of the GPU.
FOR_TESTS void lose_device() { device_lost = true; }

FOR_TESTS void fail_timestamps(bool fail) { timestamps_fail = fail; }

FOR_TESTS void wrap_clock_in(int milliseconds) {
    epoch = host_nanoseconds() + milliseconds * int64_t(1'000'000);
}

ze_result_t signal_when_done(ze_event_handle_t signal, cl_event command, cl_kernel kernel) {
    Lock lock(state_mutex);
    if (signal) {
        forget(signal);
        markers[signal] = command;
        launched[signal] = kernel;
    } else {
        clReleaseEvent(command);
    }
    CL(clFlush(cpu().queue));
    return ZE_RESULT_SUCCESS;
}

void forget_launches(cl_kernel kernel) {
    Lock lock(state_mutex);
    for (auto [signal, its_kernel] : std::map(launched))
        if (its_kernel == kernel)
            signal_now(signal);
}

ze_result_t signal_now(ze_event_handle_t signal) {
    Lock lock(state_mutex);
    cl_event marker;
    CL(clEnqueueMarkerWithWaitList(cpu().queue, 0, nullptr, &marker));
    return signal_when_done(signal, marker);
}

void wrap_table(ze_event_dditable_t &table) {
    wrap<query_event>(table.pfnQueryStatus);
    wrap<wait_for_event>(table.pfnHostSynchronize);
    wrap<reset_event>(table.pfnHostReset);
    wrap<destroy_event>(table.pfnDestroy);
    wrap<read_timestamp>(table.pfnQueryKernelTimestamp);
}

void wrap_table(ze_command_queue_dditable_t &table) {
    wrap<wait_for_all<ze_command_queue_handle_t>>(table.pfnSynchronize);
}

void wrap_table(ze_fence_dditable_t &table) {
    wrap<wait_for_fence>(table.pfnHostSynchronize);
    wrap<query_fence>(table.pfnQueryStatus);
}

void wrap_table(ze_device_dditable_t &table) {
    wrap<device_properties>(table.pfnGetProperties);
    wrap<device_status>(table.pfnGetStatus);
    wrap<read_clocks>(table.pfnGetGlobalTimestamps);
}

void wrap_waits(ze_command_list_dditable_t &table, ze_api_version_t version) {
    wrap<barrier>(table.pfnAppendBarrier);
    wrap<append_signal>(table.pfnAppendSignalEvent);
    if (version >= ZE_MAKE_VERSION(1, 6))
        wrap<wait_for_all<ze_command_list_handle_t>>(table.pfnHostSynchronize);
}
