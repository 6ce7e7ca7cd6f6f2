package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	renderer "github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/alchemy/alchemy/applier"
)

func shown(changes *applier.Changes, v View) string {
	var out bytes.Buffer
	New(nil, &out, &out).Plan(changes, v)
	return out.String()
}

// everywhere is a plan with the text in each place where a stack or a cluster can put some.
func everywhere(text string) *applier.Changes {
	value, _ := json.Marshal(text)
	ref := applier.ObjectRef{Kind: text, Namespace: text, Name: text}
	return &applier.Changes{Stack: text, Stage: text, Refusals: []string{text}, Notes: []string{text}, Resources: []applier.ResourceChange{{
		ID: text, Kind: text, Action: applier.Update, Notes: []string{text}, Warnings: []string{text}, Error: text,
		Objects: []applier.ObjectChange{
			{ObjectRef: ref, Action: applier.Update, Note: text, Grants: []string{text}, Fields: []applier.FieldChange{{Path: text, Before: json.RawMessage(`"a"`), After: value}}},
			{ObjectRef: ref, Action: applier.Create, Body: json.RawMessage(`{"data": ` + string(value) + `}`)},
			{ObjectRef: ref, Action: applier.Delete, Cascade: []applier.ObjectRef{ref}},
		},
	}}}
}

var hostile = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"```", "`````", "~~~", "`", "\n", "\n\n", "\r", " ", "\t", "\x1b[2J", "é", "@octocat", "<img src=x>", "</details>", "</code></pre>",
		"<!--", "[a](b)", "**", "# ", "&amp;", strings.Repeat("long", 40),
	})
	return strings.Join(rapid.SliceOfN(pieces, 1, 12).Draw(t, "pieces"), "") + "@octocat <img src=x>"
})

func TestTextStaysTextInMarkdown(t *testing.T) {
	code := regexp.MustCompile(`<code( class="language-\w+")?>[^<]*</code>`)
	const frame = "<h3></h3><pre></pre><p><strong>Whatcanhurt</strong></p><pre></pre><details><summary></summary><pre></pre></details>"
	check(t, func(t *rapid.T) {
		var page bytes.Buffer
		source := shown(everywhere(hostile.Draw(t, "text")), View{Markdown: true, Detail: rapid.Bool().Draw(t, "detail")})
		if err := goldmark.New(goldmark.WithRendererOptions(renderer.WithUnsafe())).Convert([]byte(source), &page); err != nil {
			t.Fatal(err)
		}
		if outside := strings.Join(strings.Fields(code.ReplaceAllString(page.String(), "")), ""); outside != frame {
			t.Fatalf("outside the code is %s, from\n%s", outside, source)
		}
		if !strings.Contains(strings.Join(strings.Fields(html.UnescapeString(page.String())), ""), "@octocat<imgsrc=x>") {
			t.Fatalf("the text is lost:\n%s", &page)
		}
	})
}

func TestNoLineIsWiderThanTheScreen(t *testing.T) {
	check(t, func(t *rapid.T) {
		var out bytes.Buffer
		width := rapid.IntRange(narrowest, widest).Draw(t, "width")
		screen(&out, width, 24).Plan(everywhere(hostile.Draw(t, "text")), View{Detail: rapid.Bool().Draw(t, "detail")})
		for line := range strings.SplitSeq(colourCodes.ReplaceAllString(out.String(), ""), "\n") {
			if utf8.RuneCountInString(line) > width || strings.ContainsFunc(line, isControl) {
				t.Fatalf("%q does not fit a screen of %d", line, width)
			}
		}
	})
}

// large has resources that each delete some objects, and change one of many lines.
func large(resources, deletes, lines int) *applier.Changes {
	changes := &applier.Changes{Stack: "shop", Stage: "prod", Digest: "3f9a61c07be2"}
	for r := range resources {
		text, _ := json.Marshal(strings.Repeat(fmt.Sprintln("a line of the resource", r), lines))
		resource := applier.ResourceChange{ID: fmt.Sprint("r", r), Action: applier.Update, Objects: []applier.ObjectChange{
			{Action: applier.Update, Fields: []applier.FieldChange{{Path: "data.text", After: text}}},
		}}
		for d := range deletes {
			ref := applier.ObjectRef{Kind: "Secret", Namespace: "shop", Name: fmt.Sprintf("gone-%d-%d.", r, d)}
			resource.Objects = append(resource.Objects, applier.ObjectChange{ObjectRef: ref, Action: applier.Delete})
		}
		changes.Resources = append(changes.Resources, resource)
	}
	return changes
}

func TestMarkdownFitsInAComment(t *testing.T) {
	for name, c := range map[string]struct {
		changes *applier.Changes
		want    []string
	}{
		"long resources": {large(3, 1, 5000), []string{"gone-2-0.", "a line of the resource 2"}},
		"many resources": {large(1000, 1, 2), []string{"gone-999-0."}},
		"much danger":    {large(10, 1000, 2), []string{"10000 to delete", "\nwhat can hurt, "}},
	} {
		got := shown(c.changes, View{Markdown: true, Detail: true})
		if len(got) >= 60_000 || strings.Count(got, "<details>") != strings.Count(got, "</details>") {
			t.Errorf("%s: it has %d bytes, or is cut inside a block", name, len(got))
		}
		for _, want := range append(c.want, "**Left out, to fit in a comment:**", "3f9a61c07be2") {
			if !strings.Contains(got, want) {
				t.Errorf("%s: it lacks %q", name, want)
			}
		}
	}
}

func TestDangerIsNeverFolded(t *testing.T) {
	_, danger, _ := strings.Cut(shown(large(50, 20, 100), View{}), dangerHeading)
	if named := strings.Count(danger, "gone-"); named != 1000 {
		t.Errorf("it names %d of 1000 deletes", named)
	}
}
