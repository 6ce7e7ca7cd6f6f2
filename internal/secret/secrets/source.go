// Package secrets finds the values of a plan's secrets: in the environment, and in its files, encrypted or not.
package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"

	"github.com/go-openapi/jsonpointer"

	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Lookup gives the value of ${secret.NAME} from outside the plan, or "" if it has none.
type Lookup func(ctx context.Context, name string) (string, error)

// Options says how a run finds its secrets.
type Options struct {
	// Environment is required.
	Environment Lookup
	// EnvironmentWins lets the environment replace a file's value, as in a rollback. Otherwise the two must agree.
	EnvironmentWins bool
	// Deployed means that the plan comes from a revision. Its files can no longer be edited, so a value
	// with an ambiguous form is read as it was when it was deployed.
	Deployed bool
}

// Unavailable means that nothing is wrong with a secret, but it cannot be had here. A run that writes nothing may go on.
type Unavailable struct {
	// Reason is one short clause. It is the same for all the values of a file.
	Reason string
	err    error
}

func (e *Unavailable) Error() string { return e.err.Error() }
func (e *Unavailable) Unwrap() error { return e.err }

// Source has one run's secrets. It decrypts a file when it is first needed, and only once. It is safe for concurrent use.
type Source struct {
	plan    *schema.Plan
	options Options

	// mu also keeps two prompts for a passphrase apart.
	mu        sync.Mutex
	opened    memo[schema.SecretFile, *File]
	plain     memo[string, []byte]
	documents memo[string, []any]
	entries   memo[string, map[string]entry]
	reread    map[string]Reread
}

// NewSource reads nothing yet.
func NewSource(plan *schema.Plan, o Options) *Source {
	return &Source{plan: plan, options: o, reread: map[string]Reread{}}
}

// Value is the text of a secret part, which is never empty.
func (s *Source) Value(ctx context.Context, part schema.Part) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if part.Kind == schema.PartEncrypted {
		return s.encrypted(ctx, part)
	}
	value, err := s.named(ctx, part.Text)
	if err != nil {
		return "", fmt.Errorf("${secret.%s}: %w", part.Text, err)
	}
	return value, nil
}

// Verify decrypts a resource's files, since their MACs also cover the values that are not encrypted.
func (s *Source) Verify(ctx context.Context, r *schema.Resource) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, file := range r.Encrypted {
		if _, err := s.decrypt(ctx, file); !IsUnavailable(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// IsUnavailable reports whether err is an Unavailable.
func IsUnavailable(err error) bool {
	_, is := errors.AsType[*Unavailable](err)
	return is
}

func (s *Source) named(ctx context.Context, name string) (string, error) {
	set, err := s.options.Environment(ctx, name)
	if err != nil || set != "" && s.options.EnvironmentWins {
		return set, err
	}
	file, err := s.fileWith(name)
	var stored string
	if err == nil {
		stored, err = s.fromFile(ctx, file, name)
	}
	switch {
	case set != "" && IsUnavailable(err):
		return set, nil
	case set != "" && err == nil && set != stored:
		return "", fmt.Errorf("the environment variable %s differs from the value in %s: unset the variable, or remove the key from the file", name, file.Planned.Path)
	case set == "" && err == nil && file.literal[name].text != "" && file.literal[name].text != stored:
		s.reread[name] = Reread{name, file.Planned.Path, file.literal[name].text, stored}
	}
	return stored, err
}

// fileWith finds the last of the plan's files that has the key.
func (s *Source) fileWith(name string) (*File, error) {
	for _, planned := range slices.Backward(s.plan.Secrets) {
		file, err := s.opened.get(planned, func() (*File, error) { return Open(s.plan.Dir, planned) })
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// It might win, so an earlier file's value is not taken.
			return nil, &Unavailable{planned.Path + " is missing", err}
		case err != nil || file.Has(name):
			return file, err
		}
	}
	why := "the environment variable " + name + " is unset or empty"
	if len(s.plan.Secrets) > 0 {
		why += ", and no file in secrets has that key"
	}
	return nil, &Unavailable{name + " is not set", errors.New(why)}
}

func (s *Source) fromFile(ctx context.Context, file *File, name string) (string, error) {
	entries, path := file.entries, file.Planned.Path
	if ciphertext := file.Planned.Ciphertext; ciphertext != "" {
		plain, err := s.decrypt(ctx, file.Planned)
		if err != nil {
			return "", err
		}
		entries, err = s.entries.get(ciphertext, func() (map[string]entry, error) {
			entries, _, err := readEntries(sops.FormatOf([]byte(ciphertext)), plain)
			return entries, err
		})
		if err != nil {
			return "", fmt.Errorf("%s, decrypted: %w", path, err)
		}
	}
	e := entries[name]
	err := file.invalid(name, e)
	if !s.options.Deployed {
		err = cmp.Or(err, file.ambiguous(name, e))
	}
	if err != nil {
		return "", err
	}
	if e.text == "" {
		return "", &Unavailable{name + " is empty", fmt.Errorf("it is empty in %s", path)}
	}
	return e.text, nil
}

// Parts lists the secrets that a resource takes from the environment and from files, each once.
func Parts(r *schema.Resource) (parts []schema.Part) {
	seen := map[schema.Part]bool{}
	add := func(lateValues []schema.LateValue) {
		for _, lateValue := range lateValues {
			for _, part := range lateValue.Parts {
				if part.IsSecret() && !part.IsField() && !seen[part] {
					seen[part], parts = true, append(parts, part)
				}
			}
		}
	}
	for _, o := range r.Objects {
		add(o.LateValues)
	}
	if r.Chart != nil {
		add(r.Chart.LateValues)
	}
	return parts
}

// fileOf is the file that an encrypted part is in.
func fileOf(plan *schema.Plan, part schema.Part) schema.SecretFile {
	i := slices.IndexFunc(plan.Resources, func(r schema.Resource) bool { return r.ID == part.Resource })
	return plan.Resources[i].Encrypted[part.Object]
}

func (s *Source) encrypted(ctx context.Context, part schema.Part) (string, error) {
	file := fileOf(s.plan, part)
	plain, err := s.decrypt(ctx, file)
	if err != nil {
		return "", err
	}
	if value, isInput, err := sops.GeneratorInput(part, file.Path, plain); isInput {
		return value, err
	}
	documents, err := s.documents.get(file.Ciphertext, func() (values []any, err error) {
		documents, err := manifest.Documents(file.Path, plain)
		for _, document := range documents {
			values = append(values, document.Value)
		}
		return values, err
	})
	if err != nil {
		// The parser's message may quote the text.
		return "", fmt.Errorf("%s, decrypted, is not YAML or JSON that Kubernetes takes", file.Path)
	}
	var value any
	if pointer, err := jsonpointer.New(part.Text); err == nil {
		value, _, _ = pointer.Get(documents) // a value that is not there is reported below
	}
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case string, int64, bool:
		if v != "" {
			return fmt.Sprint(v), nil
		}
	}
	return "", fmt.Errorf("%s, decrypted, has no value at %s", file.Path, part.Text)
}

func (s *Source) decrypt(ctx context.Context, file schema.SecretFile) ([]byte, error) {
	return s.plain.get(file.Ciphertext, func() ([]byte, error) {
		plain, err := sops.Decrypt(ctx, file)
		switch {
		case errors.Is(err, sops.ErrNoKey):
			err = &Unavailable{"there is no key for " + file.Path, err}
		case errors.Is(err, sops.ErrNoBinary):
			err = &Unavailable{"there is no sops binary to decrypt " + file.Path, err}
		}
		return plain, err
	})
}

// memo remembers each outcome, errors too. Its zero value is ready.
type memo[K comparable, V any] map[K]outcome[V]

type outcome[V any] struct {
	value V
	err   error
}

func (m *memo[K, V]) get(key K, work func() (V, error)) (V, error) {
	if *m == nil {
		*m = memo[K, V]{}
	}
	known, found := (*m)[key]
	if !found {
		known.value, known.err = work()
		(*m)[key] = known
	}
	return known.value, known.err
}
