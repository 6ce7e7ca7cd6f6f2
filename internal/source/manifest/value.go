package manifest

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// converter turns decoded YAML into what kubectl would send for it. It does in
// one walk what sigs.k8s.io/yaml does through JSON text, so that an alias bomb
// is measured without ever being written out.
type converter struct{ size, values int }

func (c *converter) value(decoded any, depth int) (any, error) {
	c.size++
	c.values++
	switch v := decoded.(type) {
	case map[any]any:
		return convertMap(c, v, depth+1)
	case map[string]any:
		return convertMap(c, v, depth+1)
	case []any:
		return c.list(v, depth+1)
	case string:
		return c.text(v)
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		return number(v)
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	}
	return decoded, nil
}

func convertMap[K comparable](c *converter, decoded map[K]any, depth int) (any, error) {
	if depth > userfile.MaxDepth {
		return nil, userfile.ErrTooDeep
	}
	fields := make(map[string]any, len(decoded))
	for key, value := range decoded {
		name, err := c.key(key)
		if err != nil {
			return nil, err
		}
		if _, taken := fields[name]; taken {
			return nil, fmt.Errorf("the key %q is there twice, once in quotes and once without", name)
		}
		if fields[name], err = c.value(value, depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (c *converter) list(decoded []any, depth int) (any, error) {
	if depth > userfile.MaxDepth {
		return nil, userfile.ErrTooDeep
	}
	for i, item := range decoded {
		var err error
		if decoded[i], err = c.value(item, depth); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

func (c *converter) key(decoded any) (string, error) {
	switch key := decoded.(type) {
	case nil:
		return "", errors.New("a key is null or empty: put it in quotes")
	case string:
		return c.text(key)
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), nil
	}
	return fmt.Sprint(decoded), nil
}

func (c *converter) text(s string) (string, error) {
	if c.size += len(s); c.size > userfile.MaxSize {
		return "", errAliases
	}
	return strings.ToValidUTF8(s, "\uFFFD"), nil
}

func number(f float64) (any, error) {
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return nil, errors.New("JSON has no .inf or .nan: put it in quotes")
	case f == math.Trunc(f) && math.Abs(f) < 1<<63:
		return int64(f), nil
	}
	return f, nil
}
