module: "github.com/alchemy/alchemy"
language: version: "v0.16.0"
