openapi: 3.0.3
info: { title: Everything, version: "1" }
servers:
  - url: https://{region}.example.com/v1
    variables: { region: { default: eu } }
paths:
  /things/{id}/{style}.json:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string, pattern: "^[^x]*$" } }
      - { name: style, in: path, style: matrix, explode: true, schema: &list { type: array, items: { type: integer } } }
    get:
      operationId: read
      summary: Reads
      x-mcp-redact-response: [secret, "**.next.secret"]
      parameters:
        - $ref: "#/components/parameters/Filter"
        - { name: "tags[]", in: query, style: pipeDelimited, explode: false, allowReserved: true, schema: *list }
        - { name: X-Note, in: header, content: { application/json: { schema: { type: object } } } }
        - { name: theme, in: cookie, schema: { enum: [dark, 1, null], default: dark } }
      responses:
        "200": { content: { application/json: { schema: { $ref: "#/components/schemas/Thing" } } } }
    put:
      operationId: write
      x-mcp-tool-annotations: { destructive: false }
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Thing" } }
  /files:
    post:
      servers: [{ url: "https://eu.example.com/uploads" }]
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              properties:
                file: { type: string, format: binary }
                thing: { $ref: "#/components/schemas/Thing" }
            encoding: { file: { contentType: image/png } }
    patch:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { filter: { type: object } }, additionalProperties: true }
            encoding: { filter: { style: deepObject, explode: true } }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Key }
  parameters:
    Filter: { name: filter, in: query, style: deepObject, schema: { additionalProperties: { type: string } } }
  schemas:
    Base:
      type: object
      required: [id]
      discriminator: { propertyName: kind }
      properties:
        id: { type: string, readOnly: true }
        secret: { type: string, writeOnly: true, minLength: 1, maxLength: 9 }
    Thing:
      allOf:
        - $ref: "#/components/schemas/Base"
        - properties:
            next: { nullable: true, allOf: [{ $ref: "#/components/schemas/Thing" }] }
            size: { type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.5 }
            pair: { type: array, uniqueItems: true, items: [{ const: 1 }, { not: { type: string } }] }
            either:
              oneOf:
                - { type: integer, format: int64 }
                - { patternProperties: { "^a": *list }, if: { required: [a] }, then: { maxProperties: 1 } }
