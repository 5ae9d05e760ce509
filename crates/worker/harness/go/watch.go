//go:build go1.21

// Package casebookwatch writes down what a watched property or function does.
// The folder languages/workbench reads that, and describes the formats.
package casebookwatch

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	largestTrace = 3000000
	longestValue = 2000
)

var (
	isObserving = os.Getenv("CASEBOOK_OBSERVING") != ""
	isFull      atomic.Bool
	// The values of the case that is running, each with its label.
	noted []string
)

func out(name string) string {
	return os.Getenv("CASEBOOK_OUT") + "/" + name
}

func seed() int64 {
	number, _ := strconv.ParseInt(os.Getenv("CASEBOOK_SEED"), 10, 64)
	return number
}

func trace(line string) {
	file, err := os.OpenFile(out(fmt.Sprint("trace-", os.Getpid())), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return
	}
	defer file.Close()
	fmt.Fprintln(file, line)
	if about, err := file.Stat(); err == nil {
		isFull.Store(about.Size() > largestTrace)
	}
}

func writeCase(number int, lines []string) {
	_ = os.WriteFile(out("case"), []byte(fmt.Sprintf("%d\n%s\n", number, strings.Join(lines, "\n"))), 0o644)
}

// Seeded gives rapid our seed. To rapid, 0 means a random one.
func Seeded[T any](t T) T {
	_ = flag.Set("rapid.seed", fmt.Sprint(seed()+1))
	_ = flag.Set("rapid.nofailfile", "true")
	return t
}

// Note keeps one value of the case that is running.
func Note[T any](label string, value T) T {
	noted = append(noted, label+"\t"+Source(value))
	return value
}

// Case runs one case of a fuzz target, or of a property of rapid.
func Case(number int, t any, body func()) {
	noted = nil
	hasReturned := false
	defer func() {
		verdict := "passed"
		if test, ok := t.(interface{ Skipped() bool }); ok && test.Skipped() {
			verdict = "discarded"
		} else if test, ok := t.(interface{ Failed() bool }); !hasReturned || (ok && test.Failed()) {
			verdict = "failed"
			writeCase(number, noted)
		}
		if isObserving {
			trace(verdict)
		}
	}()
	body()
	hasReturned = true
}

// Call is one call of a function.
type Call struct {
	isOpen bool
}

func shown(values []any) (string, bool) {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = Source(value)
	}
	text := strings.Join(texts, ", ")
	return text, len(text) <= longestValue
}

// Begin notes a call, unless its arguments cannot be shown.
func Begin(function string, arguments ...any) *Call {
	if !isObserving || isFull.Load() {
		return &Call{}
	}
	text, ok := shown(arguments)
	if ok {
		trace("call\t" + function + "\t" + text)
	}
	return &Call{isOpen: ok}
}

// End takes what the function returns or, if that is nothing, its arguments again.
func (call *Call) End(results ...any) {
	if !call.isOpen {
		return
	}
	call.isOpen = false
	for _, result := range results {
		if _, isError := result.(error); isError {
			trace("refused\tan error")
			return
		}
	}
	if text, ok := shown(results); ok && text != "" {
		trace("returned\t" + text)
	} else {
		trace("opaque")
	}
}

// Close is deferred. A call that has not ended by then has panicked.
func (call *Call) Close() {
	if call.isOpen {
		trace("crashed\ta panic")
	}
}
