import { Injectable } from '@nestjs/common';
import { Database } from '../database/database.js';
import { KeySetRow, PrivateKeyRow } from './key.entity.js';

@Injectable()
export class KeyRepository {
  constructor(private readonly database: Database) {}

  async newestKeySet(): Promise<KeySetRow | undefined> {
    const [newest] = await this.database.manager.find(KeySetRow, { order: { number: 'DESC' }, take: 1 });
    return newest;
  }

  privateKey(id: string): Promise<PrivateKeyRow> {
    return this.database.manager.findOneByOrFail(PrivateKeyRow, { id });
  }

  async add(keySet: KeySetRow, keys: PrivateKeyRow[]): Promise<void> {
    await this.database.manager.insert(PrivateKeyRow, keys);
    await this.database.manager.insert(KeySetRow, keySet);
  }
}
