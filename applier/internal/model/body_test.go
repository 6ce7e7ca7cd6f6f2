package model_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier/internal/model"
)

func TestABodyWithAPlaceholderIsNeverFinal(t *testing.T) {
	content := map[string]any{"password": model.Placeholder}
	body := model.NewBody(content, []string{"${secret.PW}"})
	for name, body := range map[string]model.Body{
		"as made": body,
		"marked":  body.MarkSecret([]string{"password"}),
		// A template may have hashed the placeholder, so its text need not show.
		"edited": body.WithContent(map[string]any{"password": "5e884898"}),
	} {
		final, err := body.Final()
		if err == nil || !strings.Contains(err.Error(), "${secret.PW}") || final.Content() != nil {
			t.Errorf("%s: got %v and %v, want only an error that names the secret", name, final.Content(), err)
		}
	}
}

func TestACompleteBodyIsFinal(t *testing.T) {
	content := map[string]any{"password": "hunter2"}
	for name, body := range map[string]model.Body{
		"as made": model.NewBody(content, nil),
		"proven":  model.NewBody(map[string]any{"password": model.Placeholder}, []string{"${secret.PW}"}).Proven(content),
	} {
		if final, err := body.Final(); err != nil || !reflect.DeepEqual(final.Content(), content) {
			t.Errorf("%s: got %v and %v", name, final.Content(), err)
		}
	}
}

func TestNoOtherPackageCanFillAFinalBody(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[model.FinalBody]()) {
		if field.IsExported() {
			t.Errorf("FinalBody exports %s", field.Name)
		}
	}
}
