// For *_cuda_test.cc files.
#pragma once

#include <memory>

#include "core/cuda_check.h"
#include "core/function_ref.h"
#include "vergence/context.h"

namespace vergence::test {

/// What `work` queues on a context's stream, captured in CUDA's strictest mode and ready to replay.
class CudaGraph {
 public:
  CudaGraph(const Context& context, FunctionRef<void()> work) : stream_(context.stream()) {
    cuda_check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), "beginning a capture");
    cudaGraph_t captured = nullptr;
    try {
      work();
    } catch (...) {
      if (cuda_succeeded(cudaStreamEndCapture(stream_, &captured))) cudaGraphDestroy(captured);
      throw;
    }
    cuda_check(cudaStreamEndCapture(stream_, &captured), "ending a capture");
    // Only the executable is kept, as PyTorch does.
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(captured, cudaGraphDestroy);
    cuda_check(cudaGraphInstantiateWithFlags(&executable_, graph.get(), 0), "instantiating a graph");
  }
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() { cudaGraphExecDestroy(executable_); }

  void replay() const { cuda_check(cudaGraphLaunch(executable_, stream_), "replaying a graph"); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace vergence::test
