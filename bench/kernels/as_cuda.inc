// What kernels.cl uses of OpenCL C, in clang's CUDA.

#define __kernel extern "C" __attribute__((global))
#define __global
#define __local __attribute__((shared))

#define REGISTER(name, axis) \
  ((axis) == 0 ? __nvvm_read_ptx_sreg_##name##_x() : __nvvm_read_ptx_sreg_##name##_y())
#define get_local_id(axis) REGISTER(tid, axis)
#define get_group_id(axis) REGISTER(ctaid, axis)
#define get_global_id(axis) (get_group_id(axis) * REGISTER(ntid, axis) + get_local_id(axis))
#define get_global_size(axis) (REGISTER(nctaid, axis) * REGISTER(ntid, axis))

#define barrier(memory) __syncthreads()
#define atomic_add(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define sqrt __builtin_sqrtf
