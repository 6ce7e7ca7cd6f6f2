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

func TestARevisionEncryptsTheParamsOfAChartWithSecretsElsewhere(t *testing.T) {
	w := newWorld(t)
	other := w.cluster.Namespace(t)
	w.top += "\nparams: {encoded: hunter-one, inURL: hunter@two, unused: plain}"
	w.chart(secret("s, namespace: "+other, `stringData: {a: "{{ b32enc .Values.a }}", b: "db://{{ urlquery .Values.b }}@db"}`))
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {a: '${params.encoded}', b: '${params.inURL}'}}")
	w.noRevisionShows("hunter")
	params := func() string {
		revisions, err := w.applier().History(t.Context(), w.stack().Stack)
		w.must(err)
		return fmt.Sprintf("%s", revisions[0].Params)
	}
	w.equal("params", params(), `map[encoded:"hunter-one" inURL:"(secret)" unused:"plain"]`)
	w.remove(secret(w.revisionKeys(other)[0].Name + ", namespace: " + other))
	w.equal("params with no key", params(), `map[encoded:"(secret)" inURL:"(secret)" unused:"plain"]`)
}
