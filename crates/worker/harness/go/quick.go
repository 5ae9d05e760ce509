//go:build go1.21

package casebookwatch

import (
	"math"
	"math/rand"
	"reflect"
	"testing/quick"
)

// How many smaller inputs are tried for one failure.
const mostShrinks = 5000

var generatorType = reflect.TypeOf((*quick.Generator)(nil)).Elem()

// Quick gives the arguments for quick.Check: the property, which now shrinks and notes a failing case, and its
// settings with our seed.
func Quick(number int, property any, given *quick.Config) (any, *quick.Config) {
	var config quick.Config
	if given != nil {
		config = *given
	}
	if config.Rand == nil || seed() != 0 {
		config.Rand = rand.New(rand.NewSource(seed()))
	}

	function := reflect.ValueOf(property)
	fails := func(inputs []reflect.Value) (hasFailed bool) {
		defer func() { hasFailed = recover() != nil || hasFailed }()
		return !function.Call(copies(inputs))[0].Bool()
	}
	watched := func(inputs []reflect.Value) []reflect.Value {
		hasFailed := fails(inputs)
		if isObserving {
			trace(map[bool]string{true: "failed", false: "passed"}[hasFailed])
		}
		if isObserving || !hasFailed {
			return []reflect.Value{reflect.ValueOf(true)}
		}

		// A smaller value may be one that the test's own generator never makes.
		if config.Values == nil {
			inputs = shrink(inputs, fails)
		}
		lines := make([]string, len(inputs))
		for i, input := range inputs {
			lines[i] = "\t" + Source(input.Interface())
		}
		writeCase(number, lines)
		function.Call(inputs)
		return []reflect.Value{reflect.ValueOf(false)}
	}
	return reflect.MakeFunc(function.Type(), watched).Interface(), &config
}

// copies keeps a property that sorts or fills its input from changing the case.
func copies(values []reflect.Value) []reflect.Value {
	all := make([]reflect.Value, len(values))
	for i, value := range values {
		all[i] = deepCopy(value)
	}
	return all
}

func deepCopy(value reflect.Value) reflect.Value {
	clone := reflect.New(value.Type()).Elem()
	clone.Set(value)
	switch {
	case value.Kind() == reflect.Slice && !value.IsNil():
		clone.Set(reflect.MakeSlice(value.Type(), value.Len(), value.Len()))
	case value.Kind() == reflect.Map && !value.IsNil():
		clone.Set(reflect.MakeMap(value.Type()))
		for _, key := range value.MapKeys() {
			clone.SetMapIndex(key, deepCopy(value.MapIndex(key)))
		}
	}
	clones := partsOf(clone)
	for i, part := range partsOf(value) {
		clones[i].Set(deepCopy(part))
	}
	return clone
}

// partsOf gives the elements of a slice or an array, or the exported fields of a struct.
func partsOf(value reflect.Value) (parts []reflect.Value) {
	switch value.Kind() {
	case reflect.Slice, reflect.Array:
		for i := 0; i < value.Len(); i++ {
			parts = append(parts, value.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < value.NumField(); i++ {
			if value.Type().Field(i).IsExported() {
				parts = append(parts, value.Field(i))
			}
		}
	}
	return parts
}

// shrink makes each part of the inputs smaller for as long as the property still fails.
func shrink(inputs []reflect.Value, fails func([]reflect.Value) bool) []reflect.Value {
	inputs = copies(inputs)
	tries := 0
	var shrinkPart func(part reflect.Value) bool
	shrinkPart = func(part reflect.Value) (hasShrunk bool) {
		if part.Type().Implements(generatorType) {
			return false
		}
		original := deepCopy(part)
		for _, candidate := range smaller(original) {
			if tries++; tries > mostShrinks {
				break
			}
			if part.Set(candidate.Convert(part.Type())); fails(inputs) {
				return true
			}
			part.Set(original)
		}
		for _, inner := range partsOf(part) {
			hasShrunk = shrinkPart(inner) || hasShrunk
		}
		return hasShrunk
	}

	for hasShrunk := true; hasShrunk; {
		hasShrunk = false
		for _, input := range inputs {
			hasShrunk = shrinkPart(input) || hasShrunk
		}
	}
	return inputs
}

// smaller gives values that are simpler than this one, the simplest first.
func smaller(value reflect.Value) (candidates []reflect.Value) {
	add := func(candidate any) { candidates = append(candidates, reflect.ValueOf(candidate)) }
	switch {
	case value.CanInt():
		for step := value.Int(); step != 0; step /= 2 {
			add(value.Int() - step)
		}
	case value.CanUint():
		for step := value.Uint(); step != 0; step /= 2 {
			add(value.Uint() - step)
		}
	case value.CanFloat():
		for _, number := range []float64{0, 1, -1, math.Trunc(math.Copysign(math.Sqrt(math.Abs(value.Float())), value.Float()))} {
			if math.Abs(number) < math.Abs(value.Float()) {
				add(number)
			}
		}
	case value.Kind() == reflect.String:
		letters := []rune(value.String())
		for _, shorter := range shorterSlices(reflect.ValueOf(letters)) {
			add(string(shorter.Interface().([]rune)))
		}
		for i, letter := range letters {
			if letter > 'a' {
				add(string(letters[:i]) + "a" + string(letters[i+1:]))
			}
		}
	case value.Kind() == reflect.Slice:
		return shorterSlices(value)
	case value.Kind() == reflect.Map:
		for _, key := range value.MapKeys() {
			without := deepCopy(value)
			without.SetMapIndex(key, reflect.Value{})
			candidates = append(candidates, without)
		}
	}
	return candidates
}

func shorterSlices(slice reflect.Value) (candidates []reflect.Value) {
	for size := slice.Len(); size > 0; size /= 2 {
		for start := 0; start+size <= slice.Len(); start += size {
			shorter := reflect.AppendSlice(reflect.MakeSlice(slice.Type(), 0, 0), slice.Slice(0, start))
			candidates = append(candidates, reflect.AppendSlice(shorter, slice.Slice(start+size, slice.Len())))
		}
	}
	return candidates
}
