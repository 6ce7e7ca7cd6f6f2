package fields

import (
	"hash/maphash"
	"reflect"
)

// Pool is Share for many bodies: it holds each distinct part once, wherever in them it is. The zero value is ready.
type Pool struct {
	// parts are by the hash of their content.
	parts map[uint64]any
}

var seed = maphash.MakeSeed()

// Add puts the pool's parts in place of the body's equal ones. The body must be the caller's own, and from then on nothing may change it.
func (p *Pool) Add(body map[string]any) {
	if p.parts == nil {
		p.parts = map[uint64]any{}
	}
	p.add(body)
}

func (p *Pool) add(value any) (held any, hash uint64) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			key, keyHash := p.add(name)
			child, childHash := p.add(child)
			value[key.(string)] = child
			hash += combine(keyHash, childHash) // a sum, since a map has no order
		}
	case []any:
		hash = 1 // unlike an empty map
		for n, entry := range value {
			entry, entryHash := p.add(entry)
			value[n], hash = entry, combine(hash, entryHash)
		}
	default:
		hash = maphash.Comparable(seed, value)
	}
	if held, found := p.parts[hash]; found && reflect.DeepEqual(held, value) {
		return held, hash
	}
	p.parts[hash] = value
	return value, hash
}

func combine(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }
