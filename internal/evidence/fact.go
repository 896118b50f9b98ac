// Package evidence holds what has been seen of a node and its cluster, and what
// follows from it. Its values are never edited, and it does no I/O.
package evidence

import (
	"cmp"
	"errors"
)

// ErrNotAsked is why a Fact is unknown when nobody has looked.
var ErrNotAsked = errors.New("it was not asked")

// Fact is a value that is known, or else unknown for a reason. The zero Fact is unknown.
type Fact[T any] struct {
	value  T
	known  bool
	reason error
}

// Known is the result of a look that succeeded.
func Known[T any](value T) Fact[T] { return Fact[T]{value: value, known: true} }

// Unknown is the result of one that failed.
func Unknown[T any](reason error) Fact[T] { return Fact[T]{reason: reason} }

// Of takes the results of a look.
func Of[T any](value T, err error) Fact[T] {
	if err != nil {
		return Unknown[T](err)
	}
	return Known(value)
}

// Get returns the value, or why it is unknown.
func (f Fact[T]) Get() (T, error) { return f.value, f.Err() }

// Err is nil if the value is known.
func (f Fact[T]) Err() error {
	if f.known {
		return nil
	}
	return cmp.Or(f.reason, ErrNotAsked)
}
