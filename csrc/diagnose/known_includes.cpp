#include "diagnose/known_includes.hpp"

#include "diagnose/name_list.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

struct Header {
  std::string_view name;
  std::string_view declares;
};

// These are in the global namespace too.
constexpr Header kCHeaders[] = {
    {"cstdint",
     "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t "
     "intmax_t "
     "uintmax_t int_fast* uint_fast* int_least* uint_least* INT8_M* INT16_M* INT32_M* INT64_M* "
     "UINT8_MAX UINT16_MAX UINT32_MAX UINT64_MAX INT64_C UINT32_C UINT64_C SIZE_MAX UINTPTR_MAX"},
    {"cfloat",
     "FLT_MAX FLT_MIN FLT_EPSILON FLT_DIG FLT_MANT_DIG DBL_MAX DBL_MIN DBL_EPSILON DBL_DIG"},
    {"climits",
     "INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX SHRT_MAX "
     "SHRT_MIN USHRT_MAX CHAR_BIT CHAR_MAX CHAR_MIN UCHAR_MAX PATH_MAX"},
    {"cstddef", "size_t ptrdiff_t nullptr_t max_align_t offsetof NULL"},
    {"cstdio",
     "printf fprintf sprintf snprintf vsnprintf sscanf fscanf stderr stdout stdin FILE fopen "
     "fclose "
     "fflush fread fwrite fgets fputs puts perror fseek ftell EOF"},
    {"cstdlib",
     "malloc calloc realloc free exit abort getenv atoi atof atol strtol strtoul strtod rand srand "
     "qsort aligned_alloc posix_memalign EXIT_FAILURE EXIT_SUCCESS RAND_MAX"},
    {"cstring",
     "memcpy memset memcmp memmove strlen strcmp strncmp strcpy strncpy strcat strchr strrchr "
     "strstr "
     "strerror strtok"},
    {"cmath",
     "sqrt sqrtf pow powf expf logf log2f log1p fabs fabsf floor floorf ceil ceilf roundf lround "
     "sin "
     "sinf cos cosf tanh tanhf atan2 erf fmod fmax fmaxf fmin fminf isnan isinf isfinite ldexp "
     "frexp INFINITY NAN HUGE_VAL"},
    {"cassert", "assert"},
    {"cctype", "isdigit isalpha isalnum isspace toupper tolower"},
    {"cerrno", "errno EINVAL ENOMEM ENOENT ERANGE"},
    {"cinttypes", "PRId32 PRId64 PRIu32 PRIu64 PRIx64"},
    {"cstdarg", "va_list va_start va_end va_arg"},
    {"ctime", "time_t clock_t CLOCKS_PER_SEC strftime localtime"},
};

constexpr Header kCxxHeaders[] = {
    {"algorithm",
     "sort stable_sort partial_sort nth_element min max minmax clamp min_element max_element find "
     "find_if count count_if copy copy_n copy_if fill fill_n transform for_each all_of any_of "
     "none_of reverse unique remove_if lower_bound upper_bound binary_search shuffle equal"},
    {"any", "any any_cast"},
    {"array", "array"},
    {"atomic", "atomic atomic_* memory_order*"},
    {"bitset", "bitset"},
    {"chrono", "chrono"},
    {"cmath", "abs exp log log2 log10 round tan"},
    {"complex", "complex"},
    {"condition_variable", "condition_variable"},
    {"cstddef", "byte"},
    {"deque", "deque"},
    {"exception", "exception exception_ptr current_exception rethrow_exception terminate"},
    {"filesystem", "filesystem"},
    {"fstream", "ifstream ofstream fstream basic_ifstream basic_ofstream"},
    {"functional", "function bind ref cref reference_wrapper hash invoke plus multiplies greater"},
    {"future", "future promise async packaged_task"},
    {"iomanip", "setw setprecision setfill"},
    {"iostream", "cout cerr clog cin endl ostream istream"},
    {"iterator", "back_inserter distance advance next prev ostream_iterator istreambuf_iterator"},
    {"limits", "numeric_limits"},
    {"list", "list"},
    {"map", "map multimap"},
    {"memory", "unique_ptr shared_ptr weak_ptr make_unique make_shared enable_shared_from_this"},
    {"mutex", "mutex recursive_mutex lock_guard unique_lock scoped_lock once_flag call_once"},
    {"numeric", "accumulate iota inner_product partial_sum reduce gcd lcm exclusive_scan"},
    {"optional", "optional nullopt nullopt_t make_optional"},
    {"queue", "queue priority_queue"},
    {"random",
     "mt19937 mt19937_64 random_device default_random_engine uniform_* normal_distribution"},
    {"set", "set multiset"},
    {"shared_mutex", "shared_mutex shared_lock"},
    {"span", "span"},
    {"sstream", "stringstream ostringstream istringstream basic_stringstream basic_ostringstream"},
    {"stack", "stack"},
    {"stdexcept",
     "runtime_error logic_error invalid_argument out_of_range length_error domain_error "
     "overflow_error range_error"},
    {"string", "string wstring to_string stoi stol stoul stoll stof stod getline"},
    {"string_view", "string_view basic_string_view"},
    {"thread", "thread this_thread"},
    {"tuple", "tuple make_tuple tie apply tuple_size tuple_element forward_as_tuple"},
    {"type_traits",
     "is_same* is_integral* is_floating_point* is_arithmetic* is_pointer* is_base_of* is_signed* "
     "is_convertible* is_trivially_* enable_if* conditional* decay* remove_cv* remove_reference* "
     "remove_const* remove_pointer* integral_constant true_type false_type void_t "
     "underlying_type*"},
    {"unordered_map", "unordered_map unordered_multimap"},
    {"unordered_set", "unordered_set"},
    {"utility",
     "pair make_pair move forward swap exchange declval index_sequence make_index_sequence"},
    {"variant", "variant visit monostate holds_alternative get_if"},
    {"vector", "vector"},
};

constexpr Header kThrustHeaders[] = {
    {"thrust/adjacent_difference.h", "adjacent_difference"},
    {"thrust/binary_search.h", "lower_bound upper_bound binary_search equal_range"},
    {"thrust/complex.h", "complex"},
    {"thrust/copy.h", "copy copy_n copy_if"},
    {"thrust/count.h", "count count_if"},
    {"thrust/device_ptr.h", "device_ptr device_pointer_cast"},
    {"thrust/device_vector.h", "device_vector"},
    {"thrust/distance.h", "distance"},
    {"thrust/execution_policy.h", "device host seq"},
    {"thrust/extrema.h", "min max min_element max_element minmax_element"},
    {"thrust/fill.h", "fill fill_n"},
    {"thrust/find.h", "find find_if"},
    {"thrust/for_each.h", "for_each for_each_n"},
    {"thrust/functional.h", "plus minus multiplies maximum minimum greater less equal_to"},
    {"thrust/gather.h", "gather gather_if"},
    {"thrust/host_vector.h", "host_vector"},
    {"thrust/inner_product.h", "inner_product"},
    {"thrust/iterator/constant_iterator.h", "constant_iterator make_constant_iterator"},
    {"thrust/iterator/counting_iterator.h", "counting_iterator make_counting_iterator"},
    {"thrust/iterator/discard_iterator.h", "discard_iterator make_discard_iterator"},
    {"thrust/iterator/permutation_iterator.h", "permutation_iterator make_permutation_iterator"},
    {"thrust/iterator/reverse_iterator.h", "reverse_iterator make_reverse_iterator"},
    {"thrust/iterator/transform_iterator.h", "transform_iterator make_transform_iterator"},
    {"thrust/iterator/zip_iterator.h", "zip_iterator make_zip_iterator"},
    {"thrust/logical.h", "all_of any_of none_of"},
    {"thrust/memory.h", "raw_pointer_cast"},
    {"thrust/merge.h", "merge merge_by_key"},
    {"thrust/pair.h", "pair make_pair"},
    {"thrust/partition.h", "partition stable_partition"},
    {"thrust/random.h", "default_random_engine uniform_real_distribution"},
    {"thrust/reduce.h", "reduce reduce_by_key"},
    {"thrust/remove.h", "remove remove_if remove_copy remove_copy_if"},
    {"thrust/replace.h", "replace replace_if"},
    {"thrust/reverse.h", "reverse"},
    {"thrust/scan.h", "inclusive_scan* exclusive_scan*"},
    {"thrust/scatter.h", "scatter scatter_if"},
    {"thrust/sequence.h", "sequence"},
    {"thrust/set_operations.h", "set_difference* set_intersection* set_union*"},
    {"thrust/sort.h", "sort sort_by_key stable_sort stable_sort_by_key is_sorted"},
    {"thrust/swap.h", "swap swap_ranges"},
    {"thrust/system/cuda/execution_policy.h", "cuda cuda::par"},
    {"thrust/transform.h", "transform transform_if"},
    {"thrust/transform_reduce.h", "transform_reduce"},
    {"thrust/tuple.h", "tuple make_tuple get tie"},
    {"thrust/unique.h", "unique unique_by_key unique_copy unique_by_key_copy"},
};

// Torch's own headers once included these.
constexpr Header kTorchHeaders[] = {
    {"ATen/cuda/CUDAContext.h",
     "at::cuda::getCurrentCUDAStream at::cuda::getDefaultCUDAStream at::cuda::CUDAStream "
     "at::cuda::getCurrentCUDABlasHandle at::cuda::getCurrentCUDASparseHandle "
     "at::cuda::getCurrentDeviceProperties at::cuda::getDeviceProperties at::cuda::current_device"},
    {"c10/cuda/CUDAStream.h", "c10::cuda::getCurrentCUDAStream c10::cuda::CUDAStream"},
    {"c10/cuda/CUDAGuard.h",
     "at::cuda::CUDAGuard at::cuda::OptionalCUDAGuard at::cuda::CUDAStreamGuard "
     "c10::cuda::CUDAGuard c10::cuda::OptionalCUDAGuard c10::cuda::CUDAStreamGuard"},
    {"c10/cuda/CUDAException.h", "C10_CUDA_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK"},
    {"c10/cuda/CUDACachingAllocator.h", "c10::cuda::CUDACachingAllocator"},
    {"ATen/cuda/Exceptions.h", "AT_CUDA_CHECK TORCH_CUDABLAS_CHECK"},
    {"ATen/cuda/Atomic.cuh", "gpuAtomicAdd gpuAtomicAddNoReturn"},
    {"ATen/AccumulateType.h", "at::acc_type"},
    {"ATen/Parallel.h", "at::parallel_for at::get_num_threads at::get_thread_num"},
};

template <typename Headers>
std::string_view find_in(const Headers& headers, std::string_view name) {
  for (const auto& header : headers) {
    if (logs::is_listed(name, header.declares)) return header.name;
  }
  return "";
}

}  // namespace

std::string_view header_declaring(std::string_view identifier) {
  if (const auto header = find_in(kTorchHeaders, identifier); !header.empty()) return header;
  if (starts_with(identifier, "thrust::")) return find_in(kThrustHeaders, after(identifier, "::"));
  if (starts_with(identifier, "std::")) identifier = before(after(identifier, "::"), "::");
  const auto header = find_in(kCHeaders, identifier);
  return header.empty() ? find_in(kCxxHeaders, identifier) : header;
}

bool include_suffices_for(std::string_view identifier) {
  if (contains(identifier, "::")) return !header_declaring(identifier).empty();
  return !find_in(kCHeaders, identifier).empty() || !find_in(kTorchHeaders, identifier).empty();
}

bool is_often_a_submodule(std::string_view header) {
  return starts_with_any(header, {"cutlass/", "cute/", "glm/", "Eigen/", "ck/", "ck_tile/"});
}

}  // namespace torchmend
