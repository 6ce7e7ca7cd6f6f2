apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v0, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, required: [phase], properties: {phase: {type: string}, note: {type: string}}}
            spec:
              type: object
              required: [size, mode]
              x-kubernetes-validations:
                - {rule: "self.size < 8 || self.mode == 'fast'", message: a large widget must be fast}
                - {rule: "!has(self.host) || !self.host.endsWith('.local')", fieldPath: .host}
                - {rule: "self.size >= oldSelf.size", message: it may only grow}
              properties:
                waits:
                  type: array
                  maxItems: 5
                  items:
                    type: string
                    maxLength: 20
                    x-kubernetes-validations: [{rule: "duration(self) <= duration('1h')", messageExpression: "'at most an hour, not ' + self"}]
                size: {type: integer, format: int32, minimum: 1, maximum: 10}
                mode: {type: string, enum: [fast, slow], default: slow}
                ratio: {type: number}
                host: {type: string, pattern: "^[a-z.]+$", maxLength: 20}
                since: {type: string, format: date-time}
                odd: {type: string, format: made-up}
                maybe: {type: string, nullable: true}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                tags: {type: array, maxItems: 2, items: {type: string}}
                limits: {type: object, additionalProperties: {type: integer}}
                names: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                hosts: {type: object, additionalProperties: {type: string, pattern: "^[a-z]+$"}}
                card: {type: string, format: hexcolor}
                owner:
                  type: object
                  required: [team, mail]
                  properties: {team: {type: string}, mail: {type: string}}
                store:
                  type: object
                  properties: {type: {type: string}, disk: {type: string}, bucket: {type: string}}
                  oneOf:
                    - {properties: {type: {enum: [local]}}, required: [disk]}
                    - {properties: {type: {enum: [remote]}}, required: [bucket]}
                bare: {type: object}
                free:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {typed: {type: boolean}, inner: {type: object, properties: {a: {type: string}}}}
                embedded:
                  type: object
                  x-kubernetes-embedded-resource: true
                  properties: {data: {type: string}}
                source:
                  type: object
                  properties: {url: {type: string}, path: {type: string}}
                  oneOf: [{required: [url]}, {required: [path]}]
