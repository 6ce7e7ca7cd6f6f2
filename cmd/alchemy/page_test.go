package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// markedBlock matches a code block that has a word after its language, perhaps indented within a list.
var markedBlock = regexp.MustCompile("(?ms)^( *)```\\w+ (\\S+)\r?\n(.*?)^ *```")

// stepStart parts the output of one step from that of the next.
const stepStart = "<<< step >>>"

// follow does what a page of the manual says, in one shell: follow PAGE
// The word after a code block's language says what the block is:
//
//	step     commands, which must succeed
//	printed  what the last step prints, among other lines. ⋮ stands for any lines, and … for any part of one.
//	NAME.EXT a file to write
func follow(ts *testscript.TestScript, _ bool, args []string) {
	script := "exec 2>&1\n"
	var printed []string // for each step
	for _, block := range markedBlock.FindAllStringSubmatch(ts.ReadFile(args[0]), -1) {
		indent, word := block[1], block[2]
		text := regexp.MustCompile("(?m)^"+indent).ReplaceAllString(block[3], "")
		switch {
		case word == "step":
			script += fmt.Sprintf("echo '%s'\n%s", stepStart, text)
			printed = append(printed, "")
		case word == "printed":
			printed[len(printed)-1] = text
		case strings.Contains(word, "."):
			script += fmt.Sprintf("cat > %s <<'END'\n%sEND\n", word, text)
		}
	}
	if len(printed) == 0 {
		ts.Fatalf("%s has no steps", args[0])
	}
	ts.Check(ts.Exec("sh", "-ec", script))
	outputs := strings.Split(ts.ReadFile("stdout"), stepStart)[1:]
	for i, want := range printed {
		if !excerpt(want).MatchString(outputs[i]) {
			ts.Fatalf("step %d does not print:\n%s", i+1, want)
		}
	}
}

// excerpt matches output that has the text, however its columns are padded.
func excerpt(text string) *regexp.Regexp {
	pattern := regexp.MustCompile(` +`).ReplaceAllString(regexp.QuoteMeta(text), " +")
	return regexp.MustCompile(strings.NewReplacer("⋮\n", "(?s:.*)", "…", ".*").Replace(pattern))
}
