package drawn

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// draw is one random text, and the live text that is kept in its place.
type draw struct {
	fresh variants
	kept  string
}

// spellings are the ways in which a template often writes a password.
var spellings = []func(string) string{
	func(text string) string { return text },
	url.QueryEscape,
	func(text string) string { return withoutQuotes(strconv.Quote(text)) },
	func(text string) string {
		quoted, _ := json.Marshal(text) // a string always encodes
		return withoutQuotes(string(quoted))
	},
	func(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) },
	func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) },
	func(text string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(text))) },
}

func withoutQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{8,}={0,2}`)

// putIn returns text with the kept text for the fresh one. live is what the text was before, if known.
func (d draw) putIn(text variants, live string) variants {
	for _, spell := range spellings {
		fresh := d.fresh.each(func(_ int, text string) string { return spell(text) })
		if holds(text, fresh) {
			text = replace(text, fresh, d.spelledAs(spell, live))
		}
	}
	if len(d.fresh[0]) < sameNearby {
		return text
	}
	return text.each(func(render int, text string) string {
		return base64Run.ReplaceAllStringFunc(text, func(run string) string {
			decoded, err := base64.StdEncoding.DecodeString(run)
			if err != nil || !strings.Contains(string(decoded), d.fresh[render]) {
				return run
			}
			return base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(string(decoded), d.fresh[render], d.kept)))
		})
	})
}

// spelledAs spells the kept text. A draw of letters does not show whether the template escapes it, but the live text does.
func (d draw) spelledAs(spell func(string) string, live string) string {
	for _, other := range slices.Insert(slices.Clone(spellings), 0, spell) {
		if other(d.fresh[0]) == spell(d.fresh[0]) && strings.Contains(live, other(d.kept)) {
			return other(d.kept)
		}
	}
	return spell(d.kept)
}

func holds(text, part variants) bool {
	for render := range text {
		if !strings.Contains(text[render], part[render]) {
			return false
		}
	}
	return true
}

// replace looks for a short draw only in the spans, since the rest may have it by chance.
func replace(text, fresh variants, kept string) variants {
	parts := pieces{text}
	if len(fresh[0]) < sameNearby {
		parts = cut(text)
	}
	for n, part := range parts {
		if part.differ() && holds(part, fresh) {
			parts[n] = part.each(func(render int, text string) string { return strings.ReplaceAll(text, fresh[render], kept) })
		}
	}
	return parts.join()
}

var hexDigest = regexp.MustCompile(`\A([0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128})\z`)

// mayHaveMade reports whether a span looks made from the draw, in a way that putIn does not follow.
func (d draw) mayHaveMade(span variants) bool {
	lower := func(_ int, text string) string { return strings.ToLower(text) }
	span, fresh := span.each(lower), d.fresh.each(lower)
	return hexDigest.MatchString(span[0]) || holds(span, fresh) || holds(fresh, span)
}
