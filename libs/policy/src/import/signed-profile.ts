// A signed configuration profile is a CMS SignedData message (RFC 5652) round the property list. Apple's tools write it
// in BER, with indefinite lengths and the content in chunks.
import { Constructed, fromBER, ObjectIdentifier, OctetString, type AsnType } from 'asn1js';

const SIGNED_DATA = '1.2.840.113549.1.7.2';
/** Each chunk is a node. This admits the largest import in the 1,000-byte chunks that CER prescribes. */
const MAX_NODES = 30_000;

/** Null for anything else, an encrypted message included. The signature is not verified. */
export function signedContent(data: Uint8Array): Uint8Array | null {
  const [type, wrapper] = fieldsOf(parse(data));
  if (!(type instanceof ObjectIdentifier) || type.getValue() !== SIGNED_DATA) return null;
  const [signedData] = fieldsOf(wrapper);
  const [_version, _digestAlgorithms, encapsulated] = fieldsOf(signedData);
  const [_contentType, tagged] = fieldsOf(encapsulated);
  const [content] = fieldsOf(tagged);
  return content instanceof OctetString ? Buffer.concat(chunksOf(content)) : null;
}

function parse(data: Uint8Array): AsnType | undefined {
  try {
    const { offset, result } = fromBER(data, { maxNodes: MAX_NODES, parseEmbedded: false });
    return offset < 0 ? undefined : result;
  } catch {
    // asn1js returns most faults, but throws at a malformed date.
    return undefined;
  }
}

/** `getValue` would silently drop a chunk that is itself in chunks. */
function chunksOf({ idBlock, valueBlock }: OctetString): Uint8Array[] {
  if (!idBlock.isConstructed) return [valueBlock.valueHexView];
  return valueBlock.value.filter((chunk) => chunk instanceof OctetString).flatMap(chunksOf);
}

function fieldsOf(node: AsnType | undefined): AsnType[] {
  return node instanceof Constructed ? node.valueBlock.value : [];
}
