package docs

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
)

func TestSVGKeepsTextAndColour(t *testing.T) {
	var picture struct {
		Title string `xml:"title"`
		Lines []struct {
			Spans []struct {
				Fill string `xml:"fill,attr"`
				Text string `xml:",chardata"`
			} `xml:"tspan"`
		} `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(SVG("a & b", "  <a> \x1b[31m\"x\" & ]]>\x1b[0m\r\n\r\n100% → &amp;\r\n")), &picture); err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(fmt.Sprint(picture), "\u00a0", "_")
	if want := `{a & b [{[{ __<a>_} {#ff7b72 "x"_&_]]>}]} {[{ 100%_→_&amp;}]}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
