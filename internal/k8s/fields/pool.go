package fields

import (
	"hash/maphash"
	"slices"
)

// Pool is Share for many bodies: it holds each distinct part once, wherever in them it is. The zero value is ready.
type Pool struct {
	// parts are by the hash of their content.
	parts map[uint64]any
	names map[string]string
}

var seed = maphash.MakeSeed()

// Add returns a body equal to body, made of the pool's parts, which nothing may change. It uses the caller's body up.
func (p *Pool) Add(body map[string]any) map[string]any {
	if p.parts == nil {
		p.parts, p.names = map[uint64]any{}, map[string]string{}
	}
	held, _ := p.add(body)
	return held.(map[string]any)
}

func (p *Pool) add(value any) (held any, hash uint64) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			child, childHash := p.add(child)
			value[name] = child
			hash += combine(maphash.String(seed, name), childHash) // a sum, since a map has no order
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
	if held, found := p.parts[hash]; found && equal(held, value) {
		return held, hash
	}
	p.parts[hash] = p.copyOf(value)
	return p.parts[hash], hash
}

// copyOf makes a new part in memory of its own. Left among the many that are dropped, each would keep a whole page in use.
func (p *Pool) copyOf(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if value == nil {
			break
		}
		copied := make(map[string]any, len(value))
		for name, child := range value {
			if _, known := p.names[name]; !known {
				p.names[name] = name
			}
			copied[p.names[name]] = child
		}
		return copied
	case []any:
		return slices.Clone(value)
	}
	return value
}

func combine(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }
