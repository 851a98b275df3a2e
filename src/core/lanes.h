// `Lanes<T>`: the value type of arithmetic that is written once. It is a Highway vector on the CPU and one
// number on the GPU. A plain number may stand on the right of any operation. Integers must not overflow.
#if defined(VERGENCE_CORE_LANES_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_CORE_LANES_H_
#undef VERGENCE_CORE_LANES_H_
#else
#define VERGENCE_CORE_LANES_H_
#endif

#ifdef __CUDACC__
#include "core/lanes_cuda.h"
#else
#include "core/lanes_cpu.h"
#endif

#endif
