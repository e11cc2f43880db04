// The OpenCL CPU device, which does the work.
#include "driver.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace {

std::atomic<bool> started;

template <class Function> void find(Function &function, cl_platform_id platform, const char *name) {
    function = Function(clGetExtensionFunctionAddressForPlatform(platform, name));
}

Cpu start() {
    Cpu cpu;
    cl_platform_id platforms[8];
    cl_uint count;
    CL(clGetPlatformIDs(8, platforms, &count));
    cl_int status = CL_DEVICE_NOT_FOUND;
    cl_platform_id platform = nullptr;
    for (cl_uint i = 0; i < count && status != CL_SUCCESS; i++) {
        platform = platforms[i];
        status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu.device, nullptr);
    }
    CL(status);
    cpu.context = clCreateContext(nullptr, 1, &cpu.device, nullptr, nullptr, &status);
    CL(status);
    cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cpu.queue = clCreateCommandQueueWithProperties(cpu.context, cpu.device, profiling, &status);
    CL(status);
    find(cpu.copy, platform, "clEnqueueMemcpyINTEL");
    find(cpu.fill, platform, "clEnqueueMemFillINTEL");
    find(cpu.set_pointer, platform, "clSetKernelArgMemPointerINTEL");
    started = true;
    return cpu;
}

} // namespace

const Cpu &cpu() {
    static const Cpu instance = start();
    return instance;
}

void finish_cpu_queue() {
    if (started)
        CL(clFinish(cpu().queue));
}

void abort_unless_success(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        std::fprintf(stderr, "Level Zero test driver: OpenCL error %d from %s\n", status, what);
        std::abort();
    }
}
