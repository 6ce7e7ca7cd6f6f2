package secrets

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var inQuotes = regexp.MustCompile(`(?s)\A\s*(".*"|'.*')(\s+#.*|\s*)\z`)

// literalDotenv reads as SOPS does: a value is the rest of its line, with \n for a line break.
func literalDotenv(data []byte) (entries map[string]entry, encrypted bool) {
	entries = map[string]entry{}
	for line := range strings.SplitSeq(string(data), "\n") {
		name, value, found := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		// An editor's byte-order mark becomes part of the first name when the file is encrypted.
		name = strings.TrimSpace(strings.TrimPrefix(name, "\uFEFF"))
		if !found || strings.HasPrefix(name, "#") {
			continue
		}
		e := entry{text: strings.ReplaceAll(value, `\n`, "\n")}
		if inQuotes.MatchString(value) {
			e.form = quotedInDotenv
		}
		entries[strings.TrimSpace(strings.TrimPrefix(name, "export "))] = e
	}
	if _, encrypted = entries["sops_mac"]; encrypted {
		maps.DeleteFunc(entries, func(name string, _ entry) bool { return strings.HasPrefix(name, "sops_") })
	}
	return entries, encrypted
}

var (
	noAssignment = regexp.MustCompile(`\A[ \t]*(#.*|export[ \t]+\w+[ \t]*)?(\n|\z)`)
	assignment   = regexp.MustCompile(`\A[ \t]*(?:export[ \t]+)?([\pL\pN_.-]+)[ \t]*=`)
	comment      = regexp.MustCompile(`[ \t]#`)
	// shellQuoting is what a shell would remove from an unquoted value, and other dotenv readers would keep.
	shellQuoting = regexp.MustCompile(`["']|\\(\W|\z)`)
	lineBreaks   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// shellDotenv reads an unencrypted file as people write it. Quotes, export, comments and padding mean
// what they do in a shell, and $ is never expanded. Its errors never quote the file.
func shellDotenv(data []byte) (map[string]entry, error) {
	entries := map[string]entry{}
	text := lineBreaks.Replace(string(data))
	for rest := text; rest != ""; {
		line := func() int { return 1 + strings.Count(text[:len(text)-len(rest)], "\n") }
		if skipped := noAssignment.FindString(rest); skipped != "" {
			rest = rest[len(skipped):]
			continue
		}
		m := assignment.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("line %d is not NAME=value", line())
		}
		e, after, isClosed := shellValue(rest[len(m[0]):])
		if !isClosed {
			return nil, fmt.Errorf("line %d opens a quote that is never closed", line())
		}
		if !utf8.ValidString(e.text) {
			e.invalid = "is not valid UTF-8: save the file as UTF-8 text"
		}
		entries[m[1]], rest = e, after
	}
	return entries, nil
}

// shellValue reads the value that text starts with, and returns the lines after it.
func shellValue(text string) (e entry, rest string, isClosed bool) {
	value := strings.TrimLeft(text, " \t")
	if !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'") {
		line, rest, _ := strings.Cut(text, "\n")
		return unquotedValue(line), rest, true
	}
	if e.text, rest, isClosed = shellWord(value); !isClosed {
		return e, "", false
	}
	after, rest, _ := strings.Cut(rest, "\n")
	if withoutComment(after) != "" {
		e.invalid = "has more text after its closing quote: put the whole value in single quotes"
	}
	return e, rest, true
}

func withoutComment(line string) string {
	if at := comment.FindStringIndex(line); at != nil {
		line = line[:at[0]]
	}
	return strings.Trim(line, " \t")
}

// unquotedValue keeps inner spaces, and takes \n for a line break as SOPS does.
func unquotedValue(line string) entry {
	value := withoutComment(line)
	e := entry{text: strings.ReplaceAll(value, `\n`, "\n")}
	first, _ := utf8.DecodeRuneInString(value)
	switch {
	case shellQuoting.MatchString(value):
		e.invalid = "has a quote or a backslash that a shell would remove: put the whole value in quotes"
	case unicode.In(first, unicode.Pi, unicode.Pf) || first == '„':
		e.invalid = "starts with a typographic quote: use plain quotes"
	case strings.TrimFunc(value, isInvisible) != value || strings.ContainsFunc(value, isUnusualSpace):
		e.invalid = "has an invisible character, such as a no-break space: remove it, or put the value in quotes"
	}
	return e
}

func isUnusualSpace(r rune) bool { return r >= utf8.RuneSelf && unicode.IsSpace(r) }

func isInvisible(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Cc) }

// shellWord reads one word by POSIX quoting rules, such as 'it'\”s', with no expansion.
func shellWord(text string) (word, rest string, isClosed bool) {
	var value strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == quote && quote != 0:
			quote = 0
		case c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\\n", text[i+1]) >= 0):
			if i++; text[i] != '\n' {
				value.WriteByte(text[i])
			}
		case quote != 0:
			value.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte(" \t\n#;,&|<>()", c) >= 0 || c >= utf8.RuneSelf:
			return value.String(), text[i:], true
		default:
			value.WriteByte(c)
		}
	}
	return value.String(), "", quote == 0
}
