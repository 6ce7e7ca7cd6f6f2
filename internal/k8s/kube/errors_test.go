package kube

import "testing"

func TestObjectDumpsAreCut(t *testing.T) {
	for message, want := range map[string]string{
		`Invalid value: core.PodTemplateSpec{Spec:core.PodSpec{Env:"hunter2"}}: field is immutable`: "field is immutable",
		`Invalid value: {"matchLabels":{"app":"api"}}: field is immutable`:                          "field is immutable",
		`Invalid value: [{"name":"hunter2"}]: may not change`:                                       "may not change",
		`patch: Invalid value: "{\"data\":{\"k\":\"hunter2\"}}": strict decoding error`:             "patch: strict decoding error",
		"Forbidden: spec is immutable\n  core.PersistentVolumeClaimSpec{\n- \tx,\n  }\n":            "Forbidden: spec is immutable",
		"Forbidden: pod updates may not change fields\n@@ -1,7 +1,7 @@\n-hunter2\n":                 "Forbidden: pod updates may not change fields",
		"Invalid value: 99999: must be between 1 and 65535":                                         "Invalid value: 99999: must be between 1 and 65535",
	} {
		if got := withoutDumps(message); got != want {
			t.Errorf("%q gives %q", message, got)
		}
	}
}

func TestANameIsOneElementOfAPath(t *testing.T) {
	for name, want := range map[string]string{"a:b": "a:b", "../pods/x": "..%2Fpods%2Fx", "..": "%25..", "": "%25", "a?b#c": "a%3Fb%23c"} {
		if got := Secrets.In("shop").Named(name).path(); got != "/api/v1/namespaces/shop/secrets/"+want {
			t.Errorf("%q gives %s", name, got)
		}
	}
}
