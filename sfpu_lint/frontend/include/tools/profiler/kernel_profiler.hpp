// ttnn's packages lack the profiler's header. Its marks do nothing unless the host asks for a profile.
#pragma once
#if __has_include_next("tools/profiler/kernel_profiler.hpp")
#include_next "tools/profiler/kernel_profiler.hpp"
#else
#define DeviceZoneScopedN(...)
#define DeviceZoneScopedSumN1(...)
#define DeviceZoneScopedSumN2(...)
#define DeviceTimestampedData(...)
#define DeviceRecordEvent(...)
#endif
