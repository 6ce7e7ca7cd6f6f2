package manifest

import (
	"strings"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// explain turns an error of kubectl's YAML parser, which has no codes and often names the wrong line, into one at the file's line.
func (p piece) explain(at schema.Position, err error) error {
	switch message := err.Error(); {
	case strings.Contains(message, "excessive aliasing"):
		return &Error{at, errAliases}
	case strings.Contains(message, "exceeded max depth"):
		return &Error{at, userfile.ErrTooDeep}
	case strings.Contains(message, "invalid map key"):
		return errorAt(at, "a key is a map or a list: if the file has {{ … }}, it is a template, or the value needs quotes")
	case !strings.HasPrefix(message, "yaml: "):
		return &Error{at, err}
	}
	typo, ok := userfile.FindSyntaxError(at.File, p.text, p.firstLine-1)
	if !ok {
		return errorAt(at, "not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	at.Line = typo.At.Line
	if typo.Fix == "" {
		return errorAt(at, "%s", typo.Message)
	}
	return errorAt(at, "%s; %s", typo.Message, typo.Fix)
}
