swagger: "2.0"
host: api.example.com
basePath: /v2
schemes: [https]
consumes: [application/json]
produces: [application/json]
paths:
  /things/{id}:
    parameters:
      - { name: id, in: path, type: string }
    get:
      parameters:
        - &tags { name: tags, in: query, type: array, collectionFormat: multi, items: { type: integer } }
        - { <<: *tags, name: style, in: header, collectionFormat: ssv }
      responses:
        200: { schema: { $ref: "#/definitions/Thing" } }
    put:
      parameters:
        - { name: thing, in: body, schema: { $ref: "#/definitions/Thing" } }
    post:
      consumes: [multipart/form-data]
      parameters:
        - { name: file, in: formData, type: file }
        - { name: size, in: formData, type: number, maximum: 10, exclusiveMaximum: true }
definitions:
  Thing:
    properties:
      size: { type: number, x-nullable: true }
      next: { $ref: "#/definitions/Thing" }
