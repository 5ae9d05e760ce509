//go:build go1.21

package casebookwatch

import (
	"fmt"
	"math"
	"reflect"
	"sort"
	"strconv"
	"strings"
)

// A value with more parts than this is too large for a test, or holds itself.
const mostParts = 5000

type sourceWriter struct {
	parts int
}

// Source writes a value as a Go expression of its type.
func Source(value any) string {
	return new(sourceWriter).typed(reflect.ValueOf(value))
}

// typed writes a value for a place that does not give its type.
func (writer *sourceWriter) typed(value reflect.Value) string {
	text := writer.untyped(value)
	if !value.IsValid() || value.Kind() == reflect.Interface {
		return text
	}
	name := value.Type().String()
	switch {
	case name == "int" || name == "string" || name == "bool" || strings.Contains(text, "{") && value.Kind() != reflect.String:
		return text
	case value.Kind() == reflect.Pointer:
		return "(" + name + ")(" + text + ")"
	case strings.HasPrefix(text, "[]byte("):
		return text
	}
	return name + "(" + text + ")"
}

// element leaves out the type, as Go allows within a slice, an array or a map.
func (writer *sourceWriter) element(value reflect.Value) string {
	text := writer.untyped(value)
	if rest, ok := strings.CutPrefix(text, value.Type().String()+"{"); ok {
		return "{" + rest
	}
	return text
}

func (writer *sourceWriter) untyped(value reflect.Value) string {
	writer.parts++
	if writer.parts > mostParts {
		return `FILL_IN("too large")`
	}
	switch {
	case !value.IsValid():
		return "nil"
	case value.CanInt():
		return fmt.Sprint(value.Int())
	case value.CanUint():
		return fmt.Sprint(value.Uint())
	case value.CanFloat():
		return floatSource(value.Float(), value.Type().Bits())
	case value.CanComplex():
		return fmt.Sprint(value.Complex())
	}

	switch value.Kind() {
	case reflect.Bool:
		return fmt.Sprint(value.Bool())
	case reflect.String:
		return strconv.Quote(value.String())
	case reflect.Struct, reflect.Array:
		return writer.composite(value)
	case reflect.UnsafePointer:
		return `FILL_IN("a pointer")`
	}
	switch {
	case value.IsNil():
		return "nil"
	case value.Kind() == reflect.Interface:
		return writer.typed(value.Elem())
	case value.Type() == reflect.TypeOf([]byte{}):
		return "[]byte(" + strconv.Quote(string(value.Bytes())) + ")"
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
		return writer.composite(value)
	case value.Kind() == reflect.Pointer && value.Elem().Kind() == reflect.Struct:
		return "&" + writer.composite(value.Elem())
	case value.Kind() == reflect.Pointer:
		return "FILL_IN(&" + writer.typed(value.Elem()) + ")"
	}
	return fmt.Sprintf("FILL_IN(%q)", value.Type())
}

func floatSource(number float64, bits int) string {
	switch {
	case math.IsNaN(number):
		return "math.NaN()"
	case math.IsInf(number, 0):
		return fmt.Sprintf("math.Inf(%v)", math.Copysign(1, number))
	case number == 0 && math.Signbit(number):
		return "math.Copysign(0, -1)"
	}
	return strconv.FormatFloat(number, 'g', -1, bits)
}

func (writer *sourceWriter) composite(value reflect.Value) string {
	var parts []string
	switch value.Kind() {
	case reflect.Struct:
		for i := 0; i < value.NumField(); i++ {
			parts = append(parts, value.Type().Field(i).Name+": "+writer.untyped(value.Field(i)))
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			parts = append(parts, writer.element(key)+": "+writer.element(value.MapIndex(key)))
		}
		sort.Strings(parts)
	default:
		for i := 0; i < value.Len() && writer.parts <= mostParts; i++ {
			parts = append(parts, writer.element(value.Index(i)))
		}
	}
	return value.Type().String() + "{" + strings.Join(parts, ", ") + "}"
}
