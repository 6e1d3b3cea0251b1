(host) => {
  globalThis.TextEncoder = class TextEncoder {
    encoding = "utf-8";
    encode(text = "") {
      return Uint8Array.from(host.encodeUtf8(`${text}`.toWellFormed()));
    }
  };
  globalThis.TextDecoder = class TextDecoder {
    encoding = "utf-8";
    constructor(label = "utf-8") {
      if (!/^utf-?8$/i.test(label)) throw new RangeError("a script can decode only UTF-8");
    }
    decode(data = []) {
      const bytes = ArrayBuffer.isView(data)
        ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
        : new Uint8Array(data);
      return host.decodeUtf8(Array.from(bytes)).replace(/^\ufeff/, "");
    }
  };
};
