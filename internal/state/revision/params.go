package revision

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// SealedParams are the params that may hold a value of a Secret in another namespace.
type SealedParams struct {
	// Keys names the keys that Data is encrypted with, in their order.
	Keys []string `json:"keys"`
	Data []byte   `json:"data"`
}

// SealParams encrypts the named params, and masks them in the plan.
func (r *Revision) SealParams(params, keyNames []string, keys []Key) error {
	if r.SealedParams = nil; len(params) == 0 {
		return nil
	}
	hidden := map[string]json.RawMessage{}
	r.Plan.Params = maps.Clone(r.Plan.Params)
	for _, name := range params {
		hidden[name], r.Plan.Params[name] = r.Plan.Params[name], json.RawMessage(strconv.Quote(mask.Hidden))
	}
	data, err := Seal(Blob{Revision: &Revision{Plan: schema.Plan{Params: hidden}}}, keys)
	r.SealedParams = &SealedParams{Keys: keyNames, Data: data}
	return err
}

// OpenParams puts the encrypted params back into the plan. all has the keys that SealedParams names.
func (r *Revision) OpenParams(all map[string]Key) error {
	blob, err := unseal(r.SealedParams.Data, pick(all, r.SealedParams.Keys))
	if err == nil && (blob.Revision == nil || r.Plan.Params == nil) {
		err = errors.New("they are damaged")
	}
	if err != nil {
		return lost{fmt.Errorf("reading its params: %w", err)}
	}
	maps.Copy(r.Plan.Params, blob.Revision.Plan.Params)
	return nil
}

func pick(all map[string]Key, names []string) (keys []Key) {
	for _, name := range names {
		keys = append(keys, all[name])
	}
	return keys
}
