openapi: 3.0.4
info:
  title: Pet shelter
  version: 1.0.0
  description: The golden document of Lumen's OpenAPI conformance suite.
servers:
  - url: https://pets.example.com/v1
  - url: https://mirror.example.com/v1
paths:
  /pets:
    get:
      operationId: listPets
      summary: List the pets that wait for a home
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50}}
        - name: kind
          in: query
          schema: {type: array, items: {$ref: '#/components/schemas/Kind'}}
        - {name: X-Shelter, in: header, schema: {type: string, maxLength: 40}}
      responses:
        200: {description: The pets}
    post:
      operationId: admitPet
      summary: Admit a pet
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Pet'}
      responses:
        201: {description: The pet and its ID}
  /pets/{petId}:
    parameters:
      - {name: petId, in: path, required: true, schema: {type: string, minLength: 1}}
    get:
      operationId: getPet
      summary: Read one pet's record
      responses:
        200: {description: The pet}
        404: {description: No such pet}
components:
  schemas:
    Kind:
      type: string
      enum: [cat, dog, rabbit]
    Pet:
      type: object
      required: [id, name, kind]
      additionalProperties: false
      properties:
        id: {type: string, readOnly: true}
        name: {type: string, minLength: 1, maxLength: 60}
        kind: {$ref: '#/components/schemas/Kind'}
        chip: {type: integer, format: int64}
        born: {type: string, format: date}
