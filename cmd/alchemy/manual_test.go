package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/alchemy/alchemy/internal/cluster/conda"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// manualPages reads the README, the changelog and every page under docs, by path.
func manualPages(t *testing.T) map[string][]byte {
	pages := map[string][]byte{}
	for _, root := range []string{"README.md", "CHANGELOG.md", "docs"} {
		err := filepath.WalkDir(filepath.Join("../..", root), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Ext(path) == ".md" {
				pages[path], err = os.ReadFile(path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

var stackBlock = regexp.MustCompile("(?ms)^```(yaml|cue) stack\r?\n(.*?)^```")

func TestStacksInTheDocs(t *testing.T) {
	blocks := 0
	for path, page := range manualPages(t) {
		for _, at := range stackBlock.FindAllSubmatchIndex(page, -1) {
			blocks++
			line := bytes.Count(page[:at[0]], []byte("\n")) + 1
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(path), line), func(t *testing.T) {
				dir := t.TempDir()
				if err := os.WriteFile(filepath.Join(dir, "alchemy."+string(page[at[2]:at[3]])), page[at[4]:at[5]], 0o600); err != nil {
					t.Fatal(err)
				}
				alchemy(t, "vet", "-f", dir)
			})
		}
	}
	if blocks == 0 {
		t.Error("the docs have no stacks")
	}
}

func TestLinksInTheDocs(t *testing.T) {
	links, anchors := map[string][]string{}, map[string]bool{}
	for path, page := range manualPages(t) {
		var headings []string
		links[path], headings = linksAndAnchors(page)
		for _, anchor := range headings {
			anchors[path+"#"+anchor] = true
		}
	}
	if len(links[filepath.Join("../..", "README.md")]) == 0 {
		t.Error("the README has no links")
	}
	for path, destinations := range links {
		for _, destination := range destinations {
			link, err := url.Parse(destination)
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			if link.IsAbs() {
				continue
			}
			target := path
			if link.Path != "" {
				target = filepath.Join(filepath.Dir(path), link.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: the link %s leads to no file", path, destination)
			} else if link.Fragment != "" && !anchors[target+"#"+link.Fragment] {
				t.Errorf("%s: the link %s leads to no heading", path, destination)
			}
		}
	}
}

// linksAndAnchors lists the destinations of a page's links and images, and the anchors of its headings.
func linksAndAnchors(page []byte) (links, anchors []string) {
	document := goldmark.New(goldmark.WithParserOptions(parser.WithAutoHeadingID())).Parser().Parse(text.NewReader(page))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, string(node.Destination))
		case *ast.Image:
			links = append(links, string(node.Destination))
		case *ast.Heading:
			id, _ := node.AttributeString("id")
			anchors = append(anchors, fmt.Sprintf("%s", id))
		}
		return ast.WalkContinue, nil
	})
	return links, anchors
}

// TestGuides follows the guides that need the real helm, kubectl and jq, or a chart repository.
func TestGuides(t *testing.T) {
	testcluster.SkipIfShort(t)
	var tools string
	for name, spec := range map[string]string{"helm": "kubernetes-helm=4.2.0", "kubectl": "kubernetes-client=1.34.3", "jq": "jq=1.8.2"} {
		path, err := conda.Pinned(t.Context(), name, spec)
		if err != nil {
			t.Fatal(err)
		}
		tools += filepath.Dir(path) + string(os.PathListSeparator)
	}
	params := withSources(t, scriptParams("testdata/guides"))
	isolate := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PATH", tools+env.Getenv("PATH"))
		return isolate(env)
	}
	testscript.Run(t, params)
}
