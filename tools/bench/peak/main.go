// Command peak prints the machine's float32 FLOP a second: multiply-adds in registers, on every
// processor, with the widest vectors that it has.
package main

/*
#cgo CFLAGS: -O2 -march=native
#ifdef __AVX512F__
enum { lanes = 16 };
#else
enum { lanes = 8 };
#endif
enum { chains = 12 };
typedef float vector __attribute__((vector_size(4 * lanes)));

static float spin(long rounds, float factor) {
  vector sums[chains], total = {0};
  for (int i = 0; i < chains; i++) sums[i] = total + factor * (float)i;
  for (long round = 0; round < rounds; round++) {
#pragma GCC unroll 12
    for (int i = 0; i < chains; i++) sums[i] = sums[i] * factor + factor;
  }
  for (int i = 0; i < chains; i++) total += sums[i];
  float sum = 0;
  for (int i = 0; i < lanes; i++) sum += total[i];
  return sum;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
	"time"
)

func main() {
	const rounds = 50_000_000
	threads, best := runtime.GOMAXPROCS(0), 0.0
	for range 5 {
		var all sync.WaitGroup
		start := time.Now()
		for range threads {
			all.Go(func() { C.spin(rounds, 0.5) })
		}
		all.Wait()
		best = max(best, float64(threads)*rounds*2*C.chains*C.lanes/time.Since(start).Seconds())
	}
	fmt.Println(best)
}
