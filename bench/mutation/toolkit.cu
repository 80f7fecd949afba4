// Thin kernels around the synchronisation of CUB, libcu++ and cooperative
// groups, and patterns of the CUDA programming guide. A block has 64 threads.

#include <cooperative_groups.h>
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda/semaphore>

#pragma nv_diag_suppress static_var_with_dynamic_init
#define KERNEL extern "C" __global__ void

namespace groups = cooperative_groups;

constexpr int Threads = 64;
constexpr auto Device = cuda::thread_scope_device;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;

__device__ inline int globalId() { return blockIdx.x * Threads + threadIdx.x; }

// This scans a tile that is not full, with two values for each thread.
KERNEL block_scan(const int *in, int *out, int count) {
  using Load = cub::BlockLoad<int, Threads, 2, cub::BLOCK_LOAD_TRANSPOSE>;
  using Scan = cub::BlockScan<int, Threads, cub::BLOCK_SCAN_RAKING>;
  using Store =
      cub::BlockStore<int, Threads, 2, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } room;
  int values[2];
  Load(room.load).Load(in, values, count, 0);
  __syncthreads();
  Scan(room.scan).InclusiveSum(values, values);
  __syncthreads();
  Store(room.store).Store(out, values, count);
}

KERNEL block_reduce(const int *in, int *out) {
  using Reduce = cub::BlockReduce<int, Threads>;
  __shared__ Reduce::TempStorage room;
  const int sum = Reduce(room).Sum(in[globalId()]);
  if (threadIdx.x == 0)
    atomicAdd(out, sum);
}

// The keys have 8 bits, so the sort makes two passes.
KERNEL radix_sort(const unsigned *in, unsigned *out) {
  using Sort = cub::BlockRadixSort<unsigned, Threads, 2>;
  __shared__ Sort::TempStorage room;
  unsigned keys[2];
  cub::LoadDirectBlocked(threadIdx.x, in, keys);
  Sort(room).Sort(keys, 0, 8);
  cub::StoreDirectBlocked(threadIdx.x, out, keys);
}

// This is a single-pass scan with decoupled look-back, as in cub::DeviceScan.
template <typename State>
__device__ void scanTile(const int *in, int *out, State state) {
  using Sum = cuda::std::plus<>;
  using Scan = cub::BlockScan<int, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Prefix = cub::TilePrefixCallbackOp<int, Sum, State>;
  __shared__ typename Scan::TempStorage scanRoom;
  __shared__ typename Prefix::TempStorage prefixRoom;
  int value = in[globalId()];
  if (blockIdx.x == 0) {
    int total;
    Scan(scanRoom).InclusiveSum(value, value, total);
    if (threadIdx.x == 0)
      state.SetInclusive(0, total);
  } else {
    Prefix prefix(state, prefixRoom, Sum(), blockIdx.x);
    Scan(scanRoom).InclusiveSum(value, value, prefix);
  }
  out[globalId()] = value;
}

// A tile's status and its sum share one word.
KERNEL look_back_packed(const int *in, int *out, uint2 *tiles) {
  cub::ScanTileState<int, true> state;
  state.d_tile_descriptors = tiles;
  scanTile(in, out, state);
}

// A tile's status is a flag that publishes its sums.
KERNEL look_back_flags(const int *in, int *out, unsigned *status, int *partial,
                       int *inclusive) {
  cub::ScanTileState<int, false> state;
  state.d_tile_status = status;
  state.d_tile_partial = partial;
  state.d_tile_inclusive = inclusive;
  scanTile(in, out, state);
}

// Each thread sums the values that its mirror image copies, in four rounds.
KERNEL barrier_copy(const int *in, int *out) {
  __shared__ int tile[Threads];
  __shared__ BlockBarrier barrier;
  if (threadIdx.x == 0)
    init(&barrier, Threads);
  __syncthreads();
  int sum = 0;
#pragma unroll 1
  for (int round = 0; round < 4; ++round) {
    cuda::memcpy_async(&tile[threadIdx.x], &in[round * Threads + threadIdx.x],
                       cuda::aligned_size_t<4>(4), barrier);
    barrier.arrive_and_wait();
    sum += tile[Threads - 1 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  out[threadIdx.x] = sum;
}

// C is A times the transpose of B, which are 8 x 32, in two stages.
template <typename Pipeline, typename Sync>
__device__ void multiply(const int *in, int *out, Pipeline &pipeline,
                         Sync sync) {
  __shared__ int tiles[2][2][8][8];
  const int x = threadIdx.x % 8, y = threadIdx.x / 8;
  int sum = 0;
#pragma unroll 1
  for (int step = 0, fetched = 0; step < 4; ++step) {
#pragma unroll 1
    for (; fetched < 4 && fetched < step + 2; ++fetched) {
      pipeline.producer_acquire();
      for (int factor = 0; factor < 2; ++factor)
        cuda::memcpy_async(&tiles[fetched % 2][factor][y][x],
                           &in[256 * factor + 32 * y + 8 * fetched + x],
                           cuda::aligned_size_t<4>(4), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sync();
    for (int k = 0; k < 8; ++k)
      sum += tiles[step % 2][0][y][k] * tiles[step % 2][1][x][k];
    sync();
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

KERNEL block_pipeline(const int *in, int *out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(groups::this_thread_block(), &state);
  multiply(in, out, pipeline, [] {});
}

KERNEL thread_pipeline(const int *in, int *out) {
  auto pipeline = cuda::make_pipeline();
  multiply(in, out, pipeline, [] { __syncthreads(); });
}

// A block adds its values to the sums while its first thread holds the lock.
template <typename Lock, typename Unlock>
__device__ void addLocked(const int *in, int *out, Lock lock, Unlock unlock) {
  if (threadIdx.x == 0)
    lock();
  __syncthreads();
  out[threadIdx.x] += in[globalId()];
  __syncthreads();
  if (threadIdx.x == 0)
    unlock();
}

KERNEL semaphore(const int *in, int *out, cuda::binary_semaphore<Device> *own) {
  addLocked(in, out, [=] { own->acquire(); }, [=] { own->release(); });
}

KERNEL ticket_lock(const int *in, int *out, cuda::atomic<int, Device> *counts) {
  const auto lock = [=] {
    const int ticket = counts[0].fetch_add(1, cuda::memory_order_relaxed);
    while (counts[1].load(cuda::memory_order_acquire) != ticket) {
    }
  };
  addLocked(in, out, lock,
            [=] { counts[1].fetch_add(1, cuda::memory_order_release); });
}

KERNEL fenced_lock(const int *in, int *out, int *taken) {
  const auto lock = [=] {
    while (atomicCAS(taken, 0, 1) != 0) {
    }
    __threadfence();
  };
  addLocked(in, out, lock, [=] {
    __threadfence();
    atomicExch(taken, 0);
  });
}

// Each thread reads what its mirror image in the grid has written.
template <typename Sync>
__device__ void mirror(const int *in, int *out, int *passed, Sync sync) {
  passed[globalId()] = in[globalId()];
  sync();
  out[globalId()] = passed[gridDim.x * Threads - 1 - globalId()];
}

// These are the two halves of this_grid().sync(), on a word of the caller's.
KERNEL grid_barrier(const int *in, int *out, int *passed, unsigned *arrived) {
  mirror(in, out, passed, [=] {
    const unsigned token = groups::details::sync_grids_arrive(arrived);
    groups::details::sync_grids_wait(token, arrived);
  });
}

KERNEL latch(const int *in, int *out, int *passed, cuda::latch<Device> *all) {
  mirror(in, out, passed, [=] { all->arrive_and_wait(); });
}

// The last block to finish adds up the others' sums, as in the guide's section
// on memory fences.
KERNEL last_block(const int *in, int *out, volatile int *sums, unsigned *done) {
  using Reduce = cub::BlockReduce<int, Threads>;
  __shared__ Reduce::TempStorage room;
  __shared__ bool isLast;
  const int own = Reduce(room).Sum(in[globalId()]);
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = own;
    __threadfence();
    isLast = atomicInc(done, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (isLast) {
    const int sum =
        Reduce(room).Sum(threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0)
      *out = sum;
  }
}

// This doubles two tiles with bulk copies, as in the guide's section on TMA.
KERNEL bulk_copy(const int *in, int *out) {
  namespace ptx = cuda::ptx;
  __shared__ alignas(16) int tile[Threads];
  __shared__ BlockBarrier barrier;
  if (threadIdx.x == 0) {
    init(&barrier, Threads);
    ptx::fence_proxy_async(ptx::space_shared);
  }
  __syncthreads();
#pragma unroll 1
  for (int start = 0; start < 2 * Threads; start += Threads) {
    if (threadIdx.x == 0)
      cuda::memcpy_async(tile, in + start,
                         cuda::aligned_size_t<16>(sizeof(tile)), barrier);
    barrier.wait(barrier.arrive());
    tile[threadIdx.x] *= 2;
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (threadIdx.x == 0) {
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + start,
                         tile, sizeof(tile));
      ptx::cp_async_bulk_commit_group();
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
  }
}

// Two blocks share 128 bins, as in the guide's section on distributed shared
// memory.
KERNEL cluster_histogram(const int *in, int *out) {
  __shared__ int bins[Threads];
  const auto cluster = groups::this_cluster();
  bins[threadIdx.x] = 0;
  cluster.sync();
  const int bin = in[globalId()] & (2 * Threads - 1);
  atomicAdd(cluster.map_shared_rank(bins, bin / Threads) + bin % Threads, 1);
  cluster.sync();
  out[globalId()] = bins[threadIdx.x];
}
