import { problemDetailsSchema, VERSION, type Route } from '@lockstep/protocol';
import type { JsonObject } from '@lockstep/settings';
import * as z from 'zod';

const SECURITY_SCHEMES = {
  admin: { type: 'http', scheme: 'bearer', description: "An administrator's token" },
  device: { type: 'http', scheme: 'bearer', description: "A device's credential" },
};

export function openApiDocument(routes: readonly Route[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    const item = (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {});
    item[route.method.toLowerCase()] = operation(route);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Lockstep', version: VERSION },
    paths,
    components: {
      securitySchemes: SECURITY_SCHEMES,
      responses: {
        Problem: {
          description: 'An error, with a stable code',
          content: { 'application/problem+json': { schema: schemaOf(problemDetailsSchema, 'output') } },
        },
      },
    },
  };
}

function operation({ method, path, summary, access, params, query, body, response }: Route): JsonObject {
  return {
    operationId: `${method.toLowerCase()}${path.replace(/\W+/g, '_')}`,
    summary,
    security: access === 'public' ? [] : [{ [access === 'device' ? 'device' : 'admin']: [] }],
    parameters: [...parameters('path', params), ...parameters('query', query)],
    ...(body && {
      requestBody: { required: true, content: { 'application/json': { schema: schemaOf(body, 'input') } } },
    }),
    responses: {
      200: { description: 'Done', content: { 'application/json': { schema: schemaOf(response, 'output') } } },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

function parameters(place: 'path' | 'query', object: z.ZodObject | undefined): JsonObject[] {
  return Object.entries<z.ZodType>(object?.shape ?? {}).map(([name, schema]) => ({
    name,
    in: place,
    required: !schema.safeParse(undefined).success,
    schema: schemaOf(schema, 'output'),
  }));
}

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): JsonObject {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io,
    // Later releases add fields to replies, which a client made from this document must accept.
    override: ({ jsonSchema }) => {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  return rest as JsonObject;
}
