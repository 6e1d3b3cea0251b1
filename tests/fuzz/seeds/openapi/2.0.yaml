swagger: "2.0"
basePath: /v1
consumes: [multipart/form-data]
paths:
  /a/{id}:
    post:
      parameters:
        - { name: id, in: path, type: integer, required: true }
        - &list { name: tags, in: query, type: array, items: { type: string }, collectionFormat: pipes }
        - { <<: *list, name: more }
        - { name: file, in: formData, type: file }
      responses:
        200: { schema: { $ref: "#/definitions/A" } }
definitions:
  A: { properties: { n: { type: number, minimum: 0x1, exclusiveMinimum: true, x-nullable: true } } }
