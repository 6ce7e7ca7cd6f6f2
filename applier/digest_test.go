package applier_test

import "testing"

func TestTheDigestCoversAnOldValueThatHoldsADate(t *testing.T) {
	w := newWorld(t)
	window := func(text string) string { return manifest("c", configMap("c", "data: {window: '"+text+"'}")) }
	w.apply(window("2030-01-01T10:00"))
	w.options.Expect = w.plan(window("2030-03-03T10:00")).Digest
	w.edit(configMap("c"), "data: {window: '2030-02-02T10:00'}")
	w.fails(of(window("2030-03-03T10:00")), "not the expected")
}

// A chart's time stamp is masked or not as the clock ticks. Here a lookup stands in for the clock.
func TestTheDigestIsTheSameWhetherOrNotARenderMasksAField(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", "stringData: {a: 'at-{{ .Values.host }}'}"), configMap("c",
		`data: {stamp: '{{ .Values.host }}{{ if lookup "v1" "ConfigMap" .Release.Namespace "tick" }}{{ randAlpha 12 }}{{ end }}'}`))
	w.apply(chartWithHost("one"))
	shown := w.plan(chartWithHost("two"))
	w.contains(summary(shown), `data.stamp: "one" -> "two"`)
	w.create("someone", configMap("tick"))
	masked := w.plan(chartWithHost("two"))
	w.contains(summary(masked), `data.stamp: "(secret)"`)
	w.equal("digest", masked.Digest, shown.Digest)
}
