// Uses torch's templates and macros. harness/random_mistakes.py explains the marks.
// clang-format off
#include <c10/util/ArrayRef.h>
#include <c10/util/Exception.h>
#include <c10/util/SmallVector.h>

struct Opaque {};
Opaque opaque;

#include <c10/util/accumulate.h>
#include <c10/util/intrusive_ptr.h>
#include <c10/util/irange.h>

struct State : c10::intrusive_ptr_target {
  explicit State(int count) : steps(count) {}
  int steps;
};

int64_t elements(c10::ArrayRef</*T*/int64_t> sizes, int rank) {
  TORCH_CHECK(rank > 0, "the rank is ", /*V*/rank);
  c10::SmallVector</*T*/int64_t, 4> kept;
  for (const auto index : c10::irange(/*V*/rank)) {
    kept.emplace_back(sizes[/*V*/index]);
  }
  const auto state = c10::make_intrusive</*T*/State>(/*V*/rank);
  return c10::multiply_integers(/*V*/kept) + state->steps + c10::str(/*V*/rank).back();
}
