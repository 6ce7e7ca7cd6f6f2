package applier_test

import (
	"fmt"
	"testing"
)

func TestHistoryMasksAParamThatIsHashedIntoASecret(t *testing.T) {
	w := newWorld(t)
	w.top += "\nparams: {summed: first-password, salted: second-password, tag: v1.2.3}"
	w.chart(secret("s", `stringData: {a: "{{ sha256sum .Values.a }}", b: "{{ htpasswd "admin" .Values.b }}"}`), configMap("c", `data: {tag: "{{ .Values.tag }}"}`))
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {a: '${params.summed}', b: '${params.salted}', tag: '${params.tag}'}}")
	revisions, err := w.applier().History(t.Context(), w.stack().Stack)
	w.must(err)
	w.equal("params", fmt.Sprintf("%s", revisions[0].Params), `map[salted:"(secret)" summed:"(secret)" tag:"v1.2.3"]`)
}
