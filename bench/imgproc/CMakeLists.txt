vergence_add_benchmark(imgproc_bench SOURCES imgproc_bench.cc)
# NPP is a peer, and not part of every toolkit.
if(TARGET CUDA::nppig AND TARGET CUDA::nppidei AND TARGET CUDA::nppist)
  target_sources(imgproc_bench PRIVATE npp_peers.cu)
  target_compile_definitions(imgproc_bench PRIVATE VERGENCE_WITH_NPP)
  target_link_libraries(imgproc_bench PRIVATE CUDA::nppig CUDA::nppidei CUDA::nppist)
endif()
