package funcs

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oneWay are functions that often finish a password, as in `uuidv4 | sha256sum`. Their input cannot be worked out from a live Secret,
// so it is their result that counts as generated. b64enc can be undone, so it counts only before one of the others.
var oneWay = []string{
	"sha1sum", "sha256sum", "sha512sum", "adler32sum", "b32enc", "b64enc", "b64dec", "urlquery",
	"lower", "upper", "title", "swapcase", "nospace", "trim", "trimAll", "trunc", "substr", "replace", "toString",
}

// Rewrite returns a template in which the functions of this package are called. Its lines stay where they were.
// name tells the template from the chart's others.
func (s *Set) Rewrite(name, text string) string {
	r := rewriter{name: name, usage: &s.usage, helpers: s.helpers}
	var out strings.Builder
	copied := 0
	for at := 0; ; {
		open := strings.Index(text[at:], "{{")
		if open < 0 {
			break
		}
		var a action
		a, at = scanAction(text, at+open+len("{{"))
		for n, replacement := range r.rewrite(a) {
			if replacement != a[n].text {
				out.WriteString(text[copied:a[n].start] + replacement)
				copied = a[n].end
			}
		}
	}
	return out.String() + text[copied:]
}

// rewriteValue is Rewrite for the first argument of tpl.
func (s *Set) rewriteValue(value any) any {
	if text, isText := value.(string); isText && strings.Contains(text, "{{") {
		return s.Rewrite(fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))), text)
	}
	return value
}

// rewriter rewrites the actions of one template.
type rewriter struct {
	name    string
	usage   *Usage
	helpers map[string]bool
	sites   int
	// blocks has the keyword of each block that is open.
	blocks []string
}

func callOf(name string) string {
	return fmt.Sprintf(`call (lookup "%s" "" "" %s).%s`, APIVersion, strconv.Quote(name), Field)
}

// rewrite returns the new text of each token.
func (r *rewriter) rewrite(a action) []string {
	texts := make([]string, len(a))
	// Backwards, so that what is added around an operand goes outside what was added within it.
	for n, t := range slices.Backward(a) {
		texts[n] = r.noteUsage(a, n)
		name, _, _ := strings.Cut(t.text, ".")
		call, isPassword := name, passwords[name] != nil
		switch {
		case name == "tpl" && !a.endsCommand(n):
			texts[n+1] = "(" + callOf(name) + " " + texts[n+1]
			texts[a.until(n+1, a.endsOperand)] += ")"
			continue
		case isPassword || slices.Contains(renewed, name):
			r.sites++
			call = fmt.Sprint(name, " ", r.name, ":", r.sites)
			r.helpers[call] = slices.Contains(r.blocks, "define")
		case helm4[name] == nil && !slices.Contains([]string{"now", "ago", "keys", "values"}, name):
			continue
		}
		keep := ""
		if isPassword {
			keep = " | " + callOf("keep")
		}
		if t.text == name && a.startsCommand(n) {
			texts[n] = callOf(call)
			texts[endOfPassword(a, n)] += keep
		} else {
			texts[n] = "(" + callOf(call) + keep + ")" + t.text[len(name):]
		}
	}
	r.followLoops(a, texts)
	return texts
}

// noteUsage returns the text for token n. A plain read of .Release is noted only if it is reached, since it costs another render.
func (r *rewriter) noteUsage(a action, n int) string {
	text := a[n].text
	word := strings.Trim(text, "\"`")
	r.usage.AllAPIs = r.usage.AllAPIs || strings.HasSuffix(word, "APIVersions")
	switch field := word[strings.LastIndex(word, ".")+1:]; {
	case field != "Revision" && field != "IsUpgrade" && field != "IsInstall":
	case strings.HasSuffix(text, ".Release."+field) && !a.is(n-1, ")"):
		return "(and (" + callOf("reads "+field) + ") " + text + ")"
	default:
		r.usage.noteRelease(field)
	}
	return text
}

// endOfPassword returns the last token of the command that starts at first, or of the oneWay functions that take nothing but its result and literals.
func endOfPassword(a action, first int) (end int) {
	last := a.until(first, a.endsCommand)
	for end = last; ; {
		stage, next := last+2, last+2
		if a.is(last+1, "|") {
			for a.isLiteral(next + 1) {
				next++
			}
		} else if a.is(last+1, ")") && a.is(first-1, "(") {
			for stage = first - 2; a.isLiteral(stage); {
				stage--
			}
			first, next = stage, last+1
		}
		if !a.is(last+1, "|", ")") || !a.is(stage, oneWay...) || !a.startsCommand(stage) || !a.endsCommand(next) || a.is(first-1, "|") {
			return end
		}
		if last = next; !a.is(stage, "b64enc") {
			end = last
		}
	}
}

var (
	rewrittenCall = regexp.MustCompile(`call \(lookup \\?"` + APIVersion + `\\?" \\?"\\?" \\?"\\?" \\?"(\w+)[^"]*"\)\.` + Field)
	rewrittenRead = regexp.MustCompile(`\(and \(reads\) ([^()]*)\)`)
	rewrittenTpl  = regexp.MustCompile(`tpl \(tpl ([^()]*|\([^()]*\))\)`)
	failedCall    = regexp.MustCompile(`<(\w+)([^>]*)>: error calling call`)
)

// Restore gives an error message the calls as the chart's author wrote them.
func Restore(message string) string {
	message = strings.ReplaceAll(rewrittenCall.ReplaceAllString(message, "$1"), " | keep", "")
	message = rewrittenRead.ReplaceAllString(message, "$1")
	return failedCall.ReplaceAllString(rewrittenTpl.ReplaceAllString(message, "tpl $1"), "<$1$2>: error calling $1")
}
