// What lets one header compile as CUDA device code and as each of Highway's CPU targets.
#pragma once

#ifdef __CUDACC__

#define VG_HOST_DEVICE __host__ __device__
#define VG_INLINE __device__ __forceinline__
#define VG_LAMBDA
#define VG_UNROLL _Pragma("unroll")
#define VG_UNROLL_PARTS _Pragma("unroll")
#define VG_BACKEND gpu
#define VG_BEGIN_BACKEND static_assert(true)
#define VG_END_BACKEND static_assert(true)

#else

#define VG_HOST_DEVICE
#define VG_INLINE inline __attribute__((always_inline))
#define VG_LAMBDA HWY_ATTR __attribute__((always_inline))
#define VG_UNROLL _Pragma("GCC unroll 64")
#define VG_UNROLL_PARTS  // The number of label vectors is a run-time value here.
#define VG_BACKEND HWY_NAMESPACE
#define VG_BEGIN_BACKEND HWY_BEFORE_NAMESPACE()
#define VG_END_BACKEND HWY_AFTER_NAMESPACE()

#endif
