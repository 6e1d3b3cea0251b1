openapi: 3.1.0
info: { title: Test API, version: "1" }
servers: [{ url: /v1 }]
paths:
  /things/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: get_thing
      parameters:
        - { name: page, in: query, schema: { type: integer } }
        - { name: theme, in: cookie, schema: { type: string } }
        - { name: X-API-Key, in: header, schema: { type: string } }
      responses: { "200": { description: The thing. } }
    put:
      operationId: put_thing
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { count: { type: integer } } }
      responses: { "200": { description: The thing. } }
